// SPDX-License-Identifier: MIT
/* Turns a script into a recording, stored plainly so that a fuzzer can also change its bytes. */
#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

#include "util/alloc.h"
#include "must.h"
#include "script.h"
#include "trace/file/format.h"
#include "trace/internal.h"

#define START 1000000000
#define DEEP_STACK 600
#define MAX_WORDS 128
#define TEN "0123456789"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

static const char *const texts[] = {
	"",
	"main",
	"client",
	"server",
	"<i>\"'&\\\033[2J\n\377\302\233",
	"std::work;\xe4\xb8\x96\xe7\x95\x8c",
	"hrtimer_wakeup",
	"/no/such/libc.so.6",
	"kmalloc+0x10 [module]",
	"0x1234",
	HUNDRED HUNDRED HUNDRED,
	"</script>%s%n",
};

struct layout {
	struct trace_field fields[SCRIPT_NUMBERS];
	char codes[SCRIPT_NUMBERS]; /* what the number gives: the type's letter, or w for words */
	unsigned int count, size;
	struct etap_event_def *def;
};

struct rendering {
	struct out *file, events, names, meta, payload, columns[COLUMNS];
	struct section_header frame;
	uint64_t now, base, latest;
	bool sealed, defined[MAX_WORDS];
};

static unsigned int place_in(const char *letters, char letter)
{
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? found - letters + 1 : 0;
}

static void add_field(struct layout *layout, const char *name, const char *spec)
{
	char *format;
	struct trace_field field = { .offset = layout->size,
				     .size = strtoul(spec + 1, &format, 10),
				     .type = place_in("uifcsbw", *spec) };

	layout->size += field.size;
	if (*name == '_')
		return;
	field.name = xstrndup(name, spec - 1 - name);
	field.format = *format == 'p' ? ETAP_FORMAT_NAME : place_in("xbtegkvqn", *format);
	field.name_kind = *format == 'p' ? ETAP_NAME_POOL : *format == 'q' ? ETAP_NAME_IRQ : 0;
	if (field.format == ETAP_FORMAT_ENUM || field.format == ETAP_FORMAT_FLAGS)
		field.labels = "zero,one,,\"<three>\033";
	layout->codes[layout->count] = *format == 'w' ? 'w' : *spec;
	layout->fields[layout->count++] = field;
}

static const struct layout *layout_of(const struct script_word *word)
{
	static struct layout layouts[MAX_WORDS];
	struct layout *layout = &layouts[word - script_words];

	if (layout->count || layout->def)
		return layout;
	must(script_nr_words <= MAX_WORDS && script_arity(word) <= SCRIPT_NUMBERS);
	for (const char *at = word->layout; *at; at += strcspn(at, " "), at += *at == ' ')
		add_field(layout, at, strchr(at, ':') + 1);
	must(!word->size || word->size == layout->size);
	if (word->role == SCRIPT_EVENT)
		layout->def = trace_build_definition(
			&(struct trace_event){ .name = word->word,
					       .kind = word->kind,
					       .fixed_size = layout->size,
					       .nfields = layout->count,
					       .fields = layout->fields,
					       .help = word->kind ? texts[4] : NULL });
	return layout;
}

static void put_stack(struct out *out, uint64_t digits)
{
	for (unsigned int i = 0; digits >> 60 && i < DEEP_STACK; i++)
		out_bytes(out, &(uint64_t){ digits >> 4 * (i % 8) & 15 }, sizeof(uint64_t));
	for (; digits; digits >>= 4)
		out_bytes(out, &(uint64_t){ digits & 15 }, sizeof(uint64_t));
}

static void put_field(struct out *out, const struct trace_field *field, char code, uint64_t number)
{
	const char *text = texts[number % ARRAY_SIZE(texts)];
	struct etap_slice slice = { .offset = out_size(out) };

	if (code == 'z') {
		out_bytes(out, text, strlen(text) + 1);
	} else if (code == 'c') {
		memcpy(out->data + field->offset, text, strnlen(text, field->size));
	} else if (strchr("uif", code)) {
		memcpy(out->data + field->offset, &number, field->size);
	} else {
		if (code == 'w')
			put_stack(out, number);
		else
			out_str(out, text);
		slice.length = (out_size(out) - slice.offset) | (number >> 63 ? ETAP_SLICE_CUT : 0);
		memcpy(out->data + field->offset, &slice, sizeof(slice));
	}
}

static void make_payload(struct out *out, const struct script_line *line)
{
	const struct layout *layout = layout_of(line->word);

	out_reset(out);
	out_repeat(out, 0, layout->size);
	for (unsigned int i = 0; i < layout->count; i++)
		put_field(out, &layout->fields[i], layout->codes[i], line->numbers[3 + i]);
}

static void put_section(struct rendering *to, struct section_header header, struct out *body)
{
	memcpy(header.sync, SECTION_SYNC, sizeof(header.sync));
	header.size = header.stored_size = out_size(body);
	if (to->sealed) {
		header.body_crc = crc32(0, (const void *)body->data, header.size);
		header.header_crc = crc32(0, (const void *)&header,
					  offsetof(struct section_header, header_crc));
	}
	if (header.size || header.type == SECTION_END) {
		out_bytes(to->file, &header, sizeof(header));
		out_bytes(to->file, body->data, header.size);
	}
	out_reset(body);
}

static void end_frame(struct rendering *to)
{
	struct frame_header frame = { .time = to->base };

	put_section(to, (struct section_header){ .type = SECTION_META }, &to->meta);
	put_section(to, (struct section_header){ .type = SECTION_EVENTS }, &to->events);
	put_section(to, (struct section_header){ .type = SECTION_NAMES }, &to->names);
	for (unsigned int i = 0; i < COLUMNS; i++)
		frame.sizes[i] = out_size(&to->columns[i]);
	out_reset(&to->payload);
	out_bytes(&to->payload, &frame, sizeof(frame));
	for (unsigned int i = 0; i < COLUMNS; i++) {
		out_bytes(&to->payload, to->columns[i].data, frame.sizes[i]);
		out_reset(&to->columns[i]);
	}
	to->frame.last = to->base = to->latest;
	if (to->frame.count)
		put_section(to, to->frame, &to->payload);
	to->frame = (struct section_header){ .type = SECTION_RECORDS, .first = UINT64_MAX };
}

static void put_varint(struct out *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		out_char(out, (char)(value | 0x80));
	out_char(out, (char)value);
}

/* Each record has a context of its own, so its words are its changes. */
static void put_changes(struct out *out, const char *payload, size_t size)
{
	for (size_t at = 0; at < size && at < HEAD_SIZE; at += 4) {
		uint32_t word;

		if (at % 32 == 0)
			out_char(out, (char)(size - at >= 32 ? 0xff : (1 << (size - at) / 4) - 1));
		memcpy(&word, payload + at, sizeof(word));
		put_varint(out, word << 1 ^ -(word >> 31));
	}
}

static void define(struct rendering *to, const struct script_word *word)
{
	const struct etap_event_def *def = layout_of(word)->def;
	const struct stored_event stored = { def->size, word->id, STORED_EVENT_ON };

	if (to->defined[word - script_words])
		return;
	to->defined[word - script_words] = true;
	out_bytes(&to->events, &stored, sizeof(stored));
	out_bytes(&to->events, def, def->size);
}

static void add_record(struct rendering *to, struct script_line line)
{
	const uint64_t time = to->now = (to->now + line.numbers[0]) & INT64_MAX;
	const bool late = time < to->latest;
	const uint64_t distance = late ? to->latest - time : time - to->latest;
	struct stored_context context = {
		.key = line.numbers[2],
		.event = line.word->id,
		.cpu = line.numbers[1] % TRACE_MAX_CPUS | (late ? CONTEXT_LATE : 0),
	};
	size_t size;

	if (context.event == ETAP_EV_LOST) {
		to->frame.flags |= SECTION_HAS_LOSS;
		line.numbers[4] += time;
	}
	define(to, line.word);
	make_payload(&to->payload, &line);
	out_repeat(&to->payload, 0, -out_size(&to->payload) % 8);
	size = out_size(&to->payload);
	context.words = size / 8;
	out_bytes(&to->columns[COLUMN_CONTEXTS], &context, sizeof(context));
	out_char(&to->columns[COLUMN_CHOICES], (char)CHOICE_NEW);
	out_char(&to->columns[COLUMN_TIME_LOW], (char)distance);
	put_varint(&to->columns[COLUMN_TIME_HIGH], distance >> 8);
	put_changes(&to->columns[COLUMN_CHANGES], to->payload.data, size);
	if (size > HEAD_SIZE)
		out_bytes(&to->columns[COLUMN_TAILS], to->payload.data + HEAD_SIZE,
			  size - HEAD_SIZE);
	to->latest = late ? to->latest : time;
	to->frame.first = time < to->frame.first ? time : to->frame.first;
	to->frame.count++;
}

static uint64_t moment(const struct rendering *to, uint64_t number)
{
	return number ? to->now + number : 0;
}

static void add_name(struct rendering *to, const struct script_line *line)
{
	struct stored_name stored = { .key = line->numbers[0],
				      .from = moment(to, line->numbers[1]),
				      .until = moment(to, line->numbers[2]),
				      .kind = line->word->id };

	make_payload(&to->payload, line);
	stored.size = out_size(&to->payload);
	out_bytes(&to->names, &stored, sizeof(stored));
	out_bytes(&to->names, to->payload.data, stored.size);
}

static void add_meta(struct rendering *to, const struct script_line *line)
{
	static const char *const keys[] = { "start", "end",	"covered",
					    "cpus",  "partial", "command_pid" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		out_printf(&to->meta, "%s%c%" PRIu64 "%c", keys[i], 0,
			   i < 3 ? to->now + line->numbers[i] : line->numbers[i], 0);
	out_printf(&to->meta, "host%c%s%ccommand%c%s%c", 0, texts[4], 0, 0, texts[11], 0);
}

static void each_buffer(struct rendering *to, bool open)
{
	struct out *const buffers[] = { &to->events, &to->names, &to->meta, &to->payload };

	for (size_t i = 0; i < ARRAY_SIZE(buffers) + COLUMNS; i++) {
		struct out *out = i < COLUMNS ? &to->columns[i] : buffers[i - COLUMNS];

		if (open)
			out_memory(out);
		else
			out_close(out);
	}
}

void script_render(const struct script *script, struct out *file, bool sealed)
{
	struct rendering to = { .file = file, .sealed = sealed, .now = START, .latest = START };
	struct file_header header = { .version = FILE_VERSION, .reserved = script_command(script) };

	each_buffer(&to, true);
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	out_bytes(file, &header, sizeof(header));
	end_frame(&to);
	for (size_t i = 0; i < script->count; i++) {
		const struct script_line *line = &script->lines[i];

		if (line->word->role == SCRIPT_EVENT)
			add_record(&to, *line);
		else if (line->word->role == SCRIPT_NAME)
			add_name(&to, line);
		else if (line->word->role == SCRIPT_META)
			add_meta(&to, line);
		else if (line->word->role == SCRIPT_SECTION)
			end_frame(&to);
	}
	end_frame(&to);
	put_section(&to, (struct section_header){ .type = SECTION_END }, &to.meta);
	each_buffer(&to, false);
}
