// SPDX-License-Identifier: MIT
/* Prints the frames of call stacks. */
#include <inttypes.h>

#include "util/cli.h"
#include "util/symbols.h"
#include "print/stacks/frames.h"

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void out_frame(struct out *out, const struct frame *frame)
{
	if (!frame) {
		out_str(out, "???");
		return;
	}
	if (frame->function || frame->image)
		out_text(out, frame->function ?: base_name(frame->image));
	if (!frame->function)
		out_printf(out, "%s0x%" PRIx64, frame->image ? "+" : "", frame->offset);
	if (frame->file || (frame->function && frame->image)) {
		out_str(out, " (");
		out_text(out, base_name(frame->file ?: frame->image));
		if (frame->file)
			out_printf(out, ":%u", frame->line);
		out_str(out, frame->inlined ? ", inlined)" : ")");
	}
}

void out_frames(struct out *out, const struct frames *frames, const char *indent, size_t depth)
{
	if (!frames->count)
		out_printf(out, "%s??? (the stack was not recorded)\n", indent);
	for (size_t i = 0; i < frames->count && i < depth; i++) {
		out_str(out, indent);
		out_frame(out, &frames->at[i]);
		out_char(out, '\n');
	}
	if (frames->count > depth)
		out_printf(out, "%s... %zu more\n", indent, frames->count - depth);
	else if (frames->cut)
		out_printf(out, "%s... (cut short)\n", indent);
}

void frame_json(struct json *json, const char *key, const struct frame *frame)
{
	if (!json_known(json, key, frame))
		return;
	json_object(json, key);
	json_text(json, "function", frame->function);
	json_text(json, "file", frame->file);
	json_u64_or_null(json, "line", frame->file, frame->line);
	json_text(json, "image", frame->image);
	json_address(json, "offset", frame->offset);
	json_bool(json, "inlined", frame->inlined);
	json_end_object(json);
}

void frames_json(struct json *json, const struct frames *frames)
{
	json_array(json, "stack");
	for (size_t i = 0; i < frames->count; i++)
		frame_json(json, NULL, &frames->at[i]);
	json_end_array(json);
	json_bool(json, "cut", frames->cut);
}

void warn_of_missing_file(const struct stacks *stacks)
{
	const char *build_id, *stripped = stacks_stripped_file(stacks, &build_id);
	const char *note = stacks_runtime_note(stacks);

	if (stacks_missing_file(stacks))
		cli_warn("%s is gone or was rebuilt, so its frames have no names; "
			 "give --debug-dir with a folder that holds a copy, or --debuginfod URL",
			 stacks_missing_file(stacks));
	if (note && *note == '[')
		cli_note("some stacks have %.*s", (int)strcspn(note + 1, "]"), note + 1);
	if (stripped)
		symbols_note_hint(symbols_hint(stripped, build_id));
}
