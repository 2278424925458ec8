// SPDX-License-Identifier: MIT
/* Prints spy's lines as JSON. Every row has every key; what does not apply is null. */
#include "print/spy/print.h"
#include "util/losses.h"

static void voucher(struct json *json, const char *key, bool known, uint64_t value)
{
	if (json_known(json, key, known))
		json_hex_upper(json, key, value, value ? 16 : 1);
}

static void message_keys(struct json *json, const struct spy_line *line)
{
	bool is = line->type <= SPY_RECV;
	uint64_t id = is ? line->message.id : line->type == SPY_IMPDELV ? line->boost.id : 0;
	const char *flags[SPY_MAX_FLAGS];
	int count = is ? spy_flag_names(line, true, flags) : 0;

	json_u64_or_null(json, "id", id, id);
	voucher(json, "voucher", is && line->message.voucher, line->message.voucher);
	json_u64_or_null(json, "delivery_ns", is && line->message.delivery != NO_DELIVERY,
			 line->message.delivery);
	json_text(json, "channel", is ? channel_type_name(line->message.channel_type) : NULL);
	json_u64_or_null(json, "bytes", is, line->message.bytes);
	json_array(json, "flags");
	for (int i = 0; i < count; i++)
		json_text(json, NULL, flags[i]);
	json_end_array(json);
}

static void priority_keys(struct json *json, const struct spy_line *line)
{
	bool boost = line->type == SPY_BOOST || line->type == SPY_UNBOOST;
	bool donor = boost && line->boost.donor.kind == PARTY_PROCESS;
	bool priorities = boost || line->type == SPY_IMPDELV;

	if (json_known(json, "donor", donor))
		party_json(json, "donor", &line->boost.donor);
	json_u64_or_null(json, "donor_tid", donor, line->boost.donor_tid);
	if (json_known(json, "old_prio", priorities))
		json_i64(json, "old_prio", line->boost.old_prio);
	if (json_known(json, "prio", priorities))
		json_i64(json, "prio", line->boost.prio);
	if (json_known(json, "inherited", boost))
		json_bool(json, "inherited", line->boost.inherited);
	json_u64_or_null(json, "count",
			 line->type == SPY_IMPORTANCE || line->type == SPY_BACKGROUND, line->count);
}

static void print_losses(struct json *json, const struct spy_line *line)
{
	struct trace_losses losses = { 0 };

	if (line->type == SPY_LOST)
		trace_losses_add(&losses, line->lost.kind, line->lost.count);
	json_u64(json, "lost", losses.count[LOSS_RECORDS]);
	json_losses(json, &losses);
}

void spy_print_json(void *context, const struct spy_line *line)
{
	struct json *const json =
		&(struct json){ .out = ((const struct spy_printer *)context)->out };
	bool exit = line->type == SPY_EXIT;
	int signal = exit ? line->exit.signal : line->type <= SPY_RECV ? line->message.signal : 0;

	json_object(json, NULL);
	json_u64(json, "time", line->time);
	json_u64(json, "index", line->index);
	json_text(json, "type", spy_type_name(line->type));
	json_u64(json, "cpu", line->cpu);
	json_u64(json, "pid", line->process.pid);
	json_u64(json, "tid", line->tid);
	json_text(json, "comm",
		  line->process.kind == PARTY_PROCESS ? line->process.comm : PARTY(&line->process));
	voucher(json, "thread_voucher", line->voucher_known, line->thread_voucher);
	json_bool(json, "thread_voucher_guessed", line->voucher_guessed);
	if (json_known(json, "peer", line->type <= SPY_IMPDELV || line->peer.kind != PARTY_UNKNOWN))
		party_json(json, "peer", &line->peer);
	json_u64_or_null(json, "peer_tid", line->peer_tid, line->peer_tid);
	message_keys(json, line);
	priority_keys(json, line);
	json_u64_or_null(json, "status", exit && !signal, line->exit.status);
	json_u64_or_null(json, "signal", signal, signal);
	json_text_n(json, "text", line->text, line->text_size);
	print_losses(json, line);
	json_end_object(json);
	json_end_line(json);
}
