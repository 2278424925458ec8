// SPDX-License-Identifier: MIT
/* Prints a record's line: its time, its thread, its event, and what became of its span. */
#include <stdlib.h>
#include <time.h>

#include "util/alloc.h"
#include "util/parse.h"
#include "print/dump/fields.h"

#define SECONDS_WIDTH 7

static __attribute__((noinline)) void make_second(struct printer *printer, uint64_t second)
{
	struct out *out = &printer->scratch;
	time_t whole = second;
	struct tm date;
	char text[64];

	printer->second = second;
	if (printer->wall && localtime_r(&whole, &date))
		out_bytes(out, text, strftime(text, sizeof(text), "%F %T", &date));
	else
		out_u64_pad(out, second, SECONDS_WIDTH);
	out_char(out, '.');
	take_piece(printer, &printer->second_text);
}

static inline char *three_digits(const struct printer *printer, char *at, unsigned int value)
{
	memcpy(at, printer->digits[value], sizeof(printer->digits[0]));
	return at + 3;
}

static void put_time_and_cpu(struct printer *printer, uint64_t time, uint32_t cpu)
{
	struct out *out = printer->out;
	uint32_t ns;
	char *at;

	if (printer->wall)
		time = trace_wall_time(printer->trace, time);
	if (time / NS_PER_S != printer->second)
		make_second(printer, time / NS_PER_S);
	put_piece(out, &printer->second_text);
	ns = time % NS_PER_S;
	at = three_digits(printer, out_room(out, 16), ns / 1000000);
	at = three_digits(printer, at, ns / 1000 % 1000);
	at = three_digits(printer, at, ns % 1000);
	*at++ = ' ';
	out->pos = cpu < 1000 ? three_digits(printer, at, cpu) : at;
	if (cpu >= 1000)
		out_u64(out, cpu);
}

static inline void start_line(struct printer *printer, const struct trace_task *task,
			      const struct event_style *event)
{
	const struct trace_record *record = printer->record;
	struct out *out = printer->out;

	put_time_and_cpu(printer, record->time, record->cpu);
	put_piece(out, &task_style(printer, task)->columns);
	put_piece(out, &event->title);
}

static inline void end_line(const struct printer *printer)
{
	if (printer->record->flags & TRACE_RECORD_LATE)
		out_str(printer->out, " (late)\n");
	else
		out_char(printer->out, '\n');
}

/* A span that will have no end gets a line of its own, at the record that showed this. */
static void span_closed(void *context, const struct span *span)
{
	struct printer *printer = context;

	if (!printer->record || !(span->flags & SPAN_NO_END))
		return;
	if (printer->json) {
		print_missing_end_json(printer, span);
		return;
	}
	start_line(printer, &span->task, event_style(printer, span->event));
	out_printf(printer->out, " phase=missing %s=%u incomplete=true",
		   span->has_handle ? "handle" : "depth",
		   span->has_handle ? span->number : span->depth);
	end_line(printer);
}

static void put_span_end(const struct printer *printer, const struct span *span)
{
	if (span->flags) {
		out_str(printer->out, " incomplete=true");
		return;
	}
	out_str(printer->out, " duration=");
	print_duration(printer, span->end - span->begin);
}

void printer_record(struct printer *printer, const struct trace_record *record)
{
	const struct event_style *style = event_style(printer, record->event);
	const struct span *span = NULL;

	printer->record = record;
	if (record->event->kind == ETAP_KIND_SPAN || record->id == ETAP_EV_TASK_EXEC ||
	    record->id == ETAP_EV_TASK_EXIT)
		span = spans_feed(&printer->spans, record);
	if (span && ((const struct etap_ev_span *)record->data)->phase != ETAP_SPAN_END)
		span = NULL;
	if (printer->json) {
		print_record_json(printer, style, span);
		return;
	}
	start_line(printer, record->task, style);
	print_fields(printer, style);
	if (span)
		put_span_end(printer, span);
	end_line(printer);
}

void printer_heading(const struct printer *printer)
{
	out_printf(printer->out, "%*s CPU %7s %7s %-16s %-16s FIELDS\n",
		   printer->wall ? 29 : SECONDS_WIDTH + 10, "TIME", "PID", "TID", "COMM", "EVENT");
}

struct printer *printer_new(struct out *out, struct trace *trace, unsigned int flags)
{
	struct printer *printer = xcalloc(1, sizeof(*printer));

	printer->out = out;
	printer->trace = trace;
	printer->json = flags & PRINT_JSON;
	printer->wall = flags & PRINT_WALL;
	printer->second = UINT64_MAX;
	printer->spans.closed = span_closed;
	printer->spans.context = printer;
	out_memory(&printer->scratch);
	for (unsigned int i = 0; i < ARRAY_SIZE(printer->digits); i++) {
		printer->digits[i][0] = '0' + i / 100;
		printer->digits[i][1] = '0' + i / 10 % 10;
		printer->digits[i][2] = '0' + i % 10;
	}
	return printer;
}

void printer_free(struct printer *printer)
{
	/* Spans that are open when the stream ends have lost nothing. */
	printer->record = NULL;
	spans_finish(&printer->spans, UINT64_MAX);
	free_styles(printer);
	free(printer->second_text.text);
	out_close(&printer->scratch);
	free(printer);
}
