// SPDX-License-Identifier: MIT
/* Prints spy's lines in the columns of msa(1). */
#include <stdio.h>
#include <sys/param.h>

#include "print/spy/print.h"
#include "util/losses.h"

/* Each width includes the blank before the column. */
enum {
	INDEX_WIDTH = 10,
	TIME_WIDTH = 16,
	TYPE_WIDTH = 14,
	THREAD_WIDTH = 12,
	VOUCHER_WIDTH = 18,
	PROCESS_WIDTH = 26,
	PEER_AND_ID_WIDTH = 38,
	DELIVERY_WIDTH = 15,
};

void spy_print_header(const struct spy_printer *printer)
{
	if (printer->event_index)
		out_printf(printer->out, "%*s ", INDEX_WIDTH - 1, "Event#");
	out_printf(printer->out, "%*s%*s%*s%*s%*s  ;;  %-*s%s%*s%*s  FLAGS\n", TIME_WIDTH,
		   printer->absolute_units ? "Time(mach-abs)" : "Time(uS)", TYPE_WIDTH, "Type",
		   THREAD_WIDTH, "Thread", VOUCHER_WIDTH, "ThreadVoucher", PROCESS_WIDTH, "Process",
		   PEER_AND_ID_WIDTH - 5, "Message-From/To", "MsgID", VOUCHER_WIDTH, "MsgVoucher",
		   DELIVERY_WIDTH, "DeliveryTime");
}

static void print_time(const struct spy_printer *printer, uint64_t time)
{
	uint64_t origin = printer->raw_timestamps ? 0 : printer->origin;
	uint64_t size = time < origin ? origin - time : time - origin;
	int decimals = printer->absolute_units ? 0 : 2;

	if (time < origin) /* a late record */
		out_printf(printer->out, "%*.*f", TIME_WIDTH, decimals,
			   size / (decimals ? -1000.0 : -1.0));
	else
		out_fixed(printer->out, decimals ? size / 10 : size, decimals, TIME_WIDTH);
}

static void print_voucher(struct out *out, uint64_t voucher, const char *none)
{
	if (!voucher) {
		out_str_pad(out, none, VOUCHER_WIDTH);
		return;
	}
	out_repeat(out, ' ', VOUCHER_WIDTH - 16);
	out_hex_upper(out, voucher, 16);
}

static void print_signal(struct out *out, int signal)
{
	const char *name = sigabbrev_np(signal);

	if (name)
		out_printf(out, "SIG%s", name);
	else
		out_printf(out, "signal %d", signal);
}

static void print_channel(const struct spy_printer *printer, const struct spy_line *line)
{
	const struct etap_channel_name *channel =
		channel_at(printer->trace, line->message.channel, line->time);
	struct out *out = printer->out;

	out_str(out, "  [");
	if (line->message.signal) {
		print_signal(out, line->message.signal);
	} else {
		out_str(out, channel_type_name(line->message.channel_type));
		if (channel && *channel->path) {
			out_char(out, ' ');
			out_text_n(out, channel->path,
				   strnlen(channel->path, sizeof(channel->path)));
		} else if (channel && channel->ends[0].port) {
			out_printf(out, " %u-%u", channel->ends[line->message.end & 1].port,
				   channel->ends[!line->message.end].port);
		} else if (channel && channel->number) {
			out_printf(out, " %u", channel->number);
		}
		out_str(out, ", ");
		out_u64(out, line->message.bytes);
		out_str(out, " B");
	}
	out_char(out, ']');
	if (line->text) {
		out_char(out, ' ');
		out_quoted_n(out, line->text, line->text_size);
	}
}

static void print_message(const struct spy_printer *printer, const struct spy_line *line)
{
	struct out *out = printer->out;
	const char *flags[SPY_MAX_FLAGS];
	int count = spy_flag_names(line, printer->verbose, flags), room;

	out_str(out, line->type == SPY_SEND ? "-> " : "<- ");
	room = PEER_AND_ID_WIDTH - 4 - (int)out_text(out, PARTY(&line->peer));
	out_char(out, ' ');
	if (line->message.id)
		out_u64_pad(out, line->message.id, MAX(room, 1));
	else
		out_str_pad(out, "-", MAX(room, 1));
	print_voucher(out, line->message.voucher, "-");
	out_char(out, ' ');
	if (line->message.delivery == NO_DELIVERY)
		out_str_pad(out, "-", DELIVERY_WIDTH - 1);
	else
		out_fixed(out, line->message.delivery / 10, 2, DELIVERY_WIDTH - 1);
	for (int i = 0; i < count; i++) {
		out_str(out, i ? ", " : "  ");
		out_str(out, flags[i]);
	}
	if (printer->verbose)
		print_channel(printer, line);
}

static void print_thread(struct out *out, const struct party *process, uint32_t tid)
{
	out_text(out, PARTY(process));
	if (tid && tid != process->pid)
		out_printf(out, " thread %u", tid);
}

/* In the terms of chrt and nice. */
static void print_priority(struct out *out, int prio)
{
	if (prio < 0)
		out_str(out, "deadline");
	else if (prio < 100)
		out_printf(out, "real-time %d", 99 - prio);
	else
		out_printf(out, "nice %d", prio - 120);
}

static void print_boost(struct out *out, const struct spy_line *line)
{
	print_thread(out, &line->peer, line->peer_tid);
	out_str(out, ": ");
	print_priority(out, line->boost.old_prio);
	out_str(out, " -> ");
	print_priority(out, line->boost.prio);
	if (line->boost.donor.kind == PARTY_PROCESS) {
		out_str(out, line->boost.inherited ? ", inherited from " : ", set by ");
		print_thread(out, &line->boost.donor, line->boost.donor_tid);
	} else if (line->boost.inherited) {
		out_str(out,
			line->type == SPY_BOOST ? ", inherited from ???" : ", no longer inherited");
	}
	/* So that one search for BOOST finds both ends. */
	if (line->type == SPY_UNBOOST)
		out_str(out, " (UNBOOST)");
}

static void print_loss(struct out *out, const struct spy_line *line)
{
	struct trace_losses losses = { 0 };

	trace_losses_add(&losses, line->lost.kind, line->lost.count);
	out_str(out, LOSSES(&losses));
	if (line->lost.kind == LOSS_RECORDS)
		out_printf(out, " on CPU %u over %s", line->cpu,
			   DURATION(MAX(line->lost.until, line->time) - line->time));
}

static void print_impdelv(const struct spy_printer *printer, const struct spy_line *line)
{
	struct out *out = printer->out;

	out_str(out, "linked to ");
	out_text(out, PARTY(&line->peer));
	out_str(out, "'s live importance chain");
	if (printer->verbose) {
		out_str(out, "  [");
		print_priority(out, line->boost.prio);
		out_str(out, " over ");
		print_priority(out, line->boost.old_prio);
		out_char(out, ']');
	}
}

static void print_adopt(const struct spy_printer *printer, const struct spy_line *line)
{
	struct out *out = printer->out;

	if (line->text) {
		out_str(out, "  ");
		out_quoted_n(out, line->text, line->text_size);
	}
	if (line->voucher_guessed)
		out_str(out, "  VOUCHER-GUESSED");
	if (printer->verbose && line->thread_voucher) {
		out_str(out, line->adopt_flags & ETAP_ADOPT_BORROWED ? "  [borrowed" : "  [held");
		out_str(out, line->adopt_flags & ETAP_ADOPT_EARLIER ? ", from before]" : "]");
	}
}

static void print_exit(struct out *out, const struct spy_line *line)
{
	if (line->exit.signal) {
		out_str(out, "killed by ");
		print_signal(out, line->exit.signal);
	} else {
		out_printf(out, "status %u", line->exit.status);
	}
}

static void print_detail(const struct spy_printer *printer, const struct spy_line *line)
{
	struct out *out = printer->out;

	switch (line->type) {
	case SPY_SEND:
	case SPY_RECV:
		print_message(printer, line);
		break;
	case SPY_IMPDELV:
		print_impdelv(printer, line);
		break;
	case SPY_BOOST:
	case SPY_UNBOOST:
		print_boost(out, line);
		break;
	case SPY_IMPORTANCE:
		out_text(out, PARTY(&line->peer));
		out_printf(out, "'s importance count is %u", line->count);
		break;
	case SPY_BACKGROUND:
		print_thread(out, &line->peer, line->peer_tid);
		out_str(out, line->count ? " enters the background" : " leaves the background");
		break;
	case SPY_FORK:
	case SPY_THREAD_CREATE:
		out_str(out, "created ");
		print_thread(out, &line->peer, line->peer_tid);
		break;
	case SPY_EXEC:
		out_text_n(out, line->text ?: "", line->text_size);
		break;
	case SPY_EXIT:
		print_exit(out, line);
		break;
	case SPY_LOST:
		print_loss(out, line);
		break;
	}
}

void spy_print_line(void *context, const struct spy_line *line)
{
	const struct spy_printer *printer = context;
	struct out *out = printer->out;

	if (printer->event_index) {
		out_u64_pad(out, line->index, INDEX_WIDTH - 1);
		out_char(out, ' ');
	}
	print_time(printer, line->time);
	out_str_pad(out, spy_type_name(line->type), TYPE_WIDTH);
	if (line->tid)
		out_u64_pad(out, line->tid, THREAD_WIDTH);
	else
		out_str_pad(out, "-", THREAD_WIDTH);
	print_voucher(out, line->thread_voucher, line->voucher_known ? "0" : "-");
	out_str(out, line->voucher_guessed && line->thread_voucher ? "? " : "  ");
	out_text_pad(out, line->type == SPY_LOST ? "-" : PARTY(&line->process), PROCESS_WIDTH - 2);
	out_str(out, "  ;;");
	if (line->type == SPY_ADOPT) {
		print_adopt(printer, line);
	} else if (line->type != SPY_THREAD_EXIT) {
		out_str(out, "  ");
		print_detail(printer, line);
	}
	out_char(out, '\n');
}
