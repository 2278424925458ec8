// SPDX-License-Identifier: MIT
/* Prints spy's lines as JSON. Every row has every key; what does not apply is null. */
#include "print/spy/print.h"

#define KEY(out, name) out_str(out, ",\"" name "\":")

static void number(struct out *out, bool known, uint64_t value)
{
	if (known)
		out_u64(out, value);
	else
		out_str(out, "null");
}

static void voucher(struct out *out, bool known, uint64_t value)
{
	if (!known) {
		out_str(out, "null");
		return;
	}
	out_char(out, '"');
	out_hex_upper(out, value, value ? 16 : 1);
	out_char(out, '"');
}

static void party(struct out *out, bool known, const struct party *who)
{
	if (known)
		party_json(out, who);
	else
		out_str(out, "null");
}

static void message_keys(struct out *out, const struct spy_line *line)
{
	bool is = line->type <= SPY_RECV;
	uint64_t id = is ? line->message.id : line->type == SPY_IMPDELV ? line->boost.id : 0;
	const char *flags[SPY_MAX_FLAGS];
	int count = is ? spy_flag_names(line, true, flags) : 0;

	KEY(out, "id");
	number(out, id, id);
	KEY(out, "voucher");
	voucher(out, is && line->message.voucher, line->message.voucher);
	KEY(out, "delivery_ns");
	number(out, is && line->message.delivery != NO_DELIVERY, line->message.delivery);
	KEY(out, "channel");
	out_json(out, is ? channel_type_name(line->message.channel_type) : NULL);
	KEY(out, "bytes");
	number(out, is, line->message.bytes);
	KEY(out, "flags");
	out_char(out, '[');
	for (int i = 0; i < count; i++) {
		out_str(out, i ? "," : "");
		out_json(out, flags[i]);
	}
	out_char(out, ']');
}

static void priority_keys(struct out *out, const struct spy_line *line)
{
	bool boost = line->type == SPY_BOOST || line->type == SPY_UNBOOST;
	bool donor = boost && line->boost.donor.kind == PARTY_PROCESS;

	KEY(out, "donor");
	party(out, donor, &line->boost.donor);
	KEY(out, "donor_tid");
	number(out, donor, line->boost.donor_tid);
	if (boost || line->type == SPY_IMPDELV)
		out_printf(out, ",\"old_prio\":%d,\"prio\":%d", line->boost.old_prio,
			   line->boost.prio);
	else
		out_str(out, ",\"old_prio\":null,\"prio\":null");
	KEY(out, "inherited");
	out_str(out, !boost ? "null" : line->boost.inherited ? "true" : "false");
	KEY(out, "count");
	number(out, line->type == SPY_IMPORTANCE || line->type == SPY_BACKGROUND, line->count);
}

void spy_print_json(void *context, const struct spy_line *line)
{
	struct out *out = ((const struct spy_printer *)context)->out;
	bool exit = line->type == SPY_EXIT;
	int signal = exit ? line->exit.signal : line->type <= SPY_RECV ? line->message.signal : 0;

	out_str(out, "{\"time\":");
	out_u64(out, line->time);
	KEY(out, "index");
	out_u64(out, line->index);
	KEY(out, "type");
	out_json(out, spy_type_name(line->type));
	KEY(out, "cpu");
	out_u64(out, line->cpu);
	KEY(out, "pid");
	out_u64(out, line->process.pid);
	KEY(out, "tid");
	out_u64(out, line->tid);
	KEY(out, "comm");
	out_json(out,
		 line->process.kind == PARTY_PROCESS ? line->process.comm : PARTY(&line->process));
	KEY(out, "thread_voucher");
	voucher(out, line->voucher_known, line->thread_voucher);
	KEY(out, "thread_voucher_guessed");
	out_str(out, line->voucher_guessed ? "true" : "false");
	KEY(out, "peer");
	party(out, line->type <= SPY_IMPDELV || line->peer.kind != PARTY_UNKNOWN, &line->peer);
	KEY(out, "peer_tid");
	number(out, line->peer_tid, line->peer_tid);
	message_keys(out, line);
	priority_keys(out, line);
	KEY(out, "status");
	number(out, exit && !signal, line->exit.status);
	KEY(out, "signal");
	number(out, signal, signal);
	KEY(out, "text");
	if (line->text)
		out_json_n(out, line->text, line->text_size);
	else
		out_str(out, "null");
	KEY(out, "lost");
	out_u64(out, line->type == SPY_LOST ? line->lost.count : 0);
	out_str(out, "}\n");
}
