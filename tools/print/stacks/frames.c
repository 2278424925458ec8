// SPDX-License-Identifier: MIT
/* Prints the frames of call stacks. */
#include <inttypes.h>

#include "util/cli.h"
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

void out_frame_json(struct out *out, const struct frame *frame)
{
	if (!frame) {
		out_str(out, "null");
		return;
	}
	out_str(out, "{\"function\":");
	out_json(out, frame->function);
	out_str(out, ",\"file\":");
	out_json(out, frame->file);
	if (frame->file)
		out_json_member(out, "line", frame->line);
	else
		out_str(out, ",\"line\":null");
	out_str(out, ",\"image\":");
	out_json(out, frame->image);
	out_printf(out, ",\"offset\":\"0x%" PRIx64 "\",\"inlined\":%s}", frame->offset,
		   frame->inlined ? "true" : "false");
}

void out_frames_json(struct out *out, const struct frames *frames)
{
	out_str(out, "\"stack\":[");
	for (size_t i = 0; i < frames->count; i++) {
		out_str(out, i ? "," : "");
		out_frame_json(out, &frames->at[i]);
	}
	out_str(out, frames->cut ? "],\"cut\":true" : "],\"cut\":false");
}

void out_json_member(struct out *out, const char *key, uint64_t value)
{
	out_printf(out, ",\"%s\":%" PRIu64, key, value);
}

void warn_of_missing_file(const struct stacks *stacks)
{
	if (stacks_missing_file(stacks))
		cli_warn("%s is gone or was rebuilt, so its frames have no names",
			 stacks_missing_file(stacks));
}
