// SPDX-License-Identifier: MIT
/* Asks the producers for the kernel's symbols, and keeps the answers as names. */
#include <inttypes.h>
#include <stdio.h>

#include "trace/kernel_symbol.h"
#include "trace/live/live.h"

#define SYMBOL_SIZE sizeof(((struct etap_ioc_symbol *)0)->name)

static bool ask_producers(const struct live_source *live, uint64_t address, char text[SYMBOL_SIZE])
{
	for (unsigned int i = 0; i < live->nr_producers; i++) {
		const struct trace_producer *producer = &live->producers[i];

		if (producer->symbol &&
		    producer->symbol(producer->context, address, text, SYMBOL_SIZE))
			return true;
	}
	return false;
}

static void add_symbol(struct trace *trace, uint64_t address, uint64_t time, const char *text)
{
	const uint64_t since = trace->live->symbols_since;

	trace_add_name(trace, &(struct trace_name){ .key = address,
						    .from = time < since ? time : since,
						    .kind = ETAP_NAME_SYMBOL,
						    .size = strnlen(text, SYMBOL_SIZE),
						    .data = text });
}

const struct trace_name *trace_symbol(struct trace *trace, uint64_t address, uint64_t time)
{
	const struct trace_name *known = trace_name(trace, ETAP_NAME_SYMBOL, address, time);
	char text[SYMBOL_SIZE];

	if (known || !trace->live || !ask_producers(trace->live, address, text))
		return known;
	add_symbol(trace, address, time, text);
	return trace_name(trace, ETAP_NAME_SYMBOL, address, time);
}

/* An address without a symbol is named by its digits, so that it is asked for only once. */
static void resolve(struct trace *trace, uint64_t address)
{
	char digits[SYMBOL_SIZE];

	if (!address || trace_symbol(trace, address, trace->record.time))
		return;
	snprintf(digits, sizeof(digits), "0x%" PRIx64, address);
	add_symbol(trace, address, trace->record.time, digits);
}

void live_resolve(struct trace *trace)
{
	const struct trace_record *record = &trace->record;

	for (unsigned int i = 0; i < record->event->nfields; i++) {
		const struct trace_field *field = &record->event->fields[i];
		struct trace_bytes words;
		uint64_t address;

		if (field->format != ETAP_FORMAT_SYMBOL)
			continue;
		if (field->type == ETAP_TYPE_UNSIGNED)
			resolve(trace, trace_field_u64(record, field));
		if (field->type != ETAP_TYPE_WORDS)
			continue;
		words = trace_field_bytes(record, field);
		for (size_t at = 0; at + sizeof(address) <= words.size; at += sizeof(address)) {
			memcpy(&address, (const char *)words.data + at, sizeof(address));
			resolve(trace, address);
		}
	}
}
