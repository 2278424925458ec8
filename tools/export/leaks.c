// SPDX-License-Identifier: MIT
/* Turns the rows of a report of memory into a profile that counts bytes. */
#include "export/leaks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "export/filters.h"
#include "export/flame.h"

static uint32_t add_frame(struct profile *profile, const struct frame *frame)
{
	const char *path = frame->image ?: frame->function ? "[kernel]" : "[unknown]";
	const uint32_t name = profile_add_string(profile, path);
	const struct profile_image image = { .path = name,
					     .key = name,
					     .flags = !frame->image && frame->function ?
							      PROFILE_IMAGE_KERNEL :
							      0 };
	char *function = frame->function ?
				 xstrdup(frame->function) :
				 xasprintf("%s+0x%" PRIx64, basename(path), frame->offset);
	const uint32_t id = profile_add_frame(
		profile,
		&(struct profile_frame){ .image = profile_add_image(profile, &image),
					 .function = profile_add_string(profile, function),
					 .flags = (frame->inlined ? PROFILE_FRAME_INLINED : 0) |
						  (frame->function ? 0 : PROFILE_FRAME_UNNAMED) });

	free(function);
	return id;
}

/* The box at the root names the thread, and @kind unless that is NULL. */
static void add_bytes(struct profile *profile, const struct leak_report *report,
		      const struct leak_row *row, const char *kind, uint64_t bytes)
{
	static struct profile_stack stack = { .hz = 1 };
	static struct frames frames;
	char *root;

	if (!bytes)
		return;
	stacks_name(report->stacks, row->path, &frames);
	if (!frames.count)
		frames.at[frames.count++] = (struct frame){ .function = NULL };
	root = xasprintf("%s%s%s", kind ?: "", kind ? " in " : "", row->comm);
	stack.process = profile_add_string(profile, root);
	stack.flags = frames.cut ? PROFILE_STACK_CUT : 0;
	stack.depth = frames.count;
	for (size_t i = 0; i < frames.count; i++)
		stack.frames[frames.count - 1 - i] = add_frame(profile, &frames.at[i]);
	profile_add_stack(profile, &stack, bytes);
	free(root);
}

void leaks_flame_page(struct out *out, const struct leak_report *report,
		      const struct leak_view *view, const struct source *source)
{
	struct profile profile = { .in_bytes = true };
	struct out filters;
	char *about, *subtitle;

	for (const struct leak_row *row = report->rows; row < report->rows + report->nr_rows;
	     row++) {
		for (int kind = 0; view->order == BY_LEAKED && kind < LEAK_KINDS; kind++)
			add_bytes(&profile, report, row, leak_kind_text(kind),
				  row->by_kind[kind].bytes);
		if (view->order != BY_LEAKED)
			add_bytes(&profile, report, row, NULL,
				  view->order == BY_PEAK ? row->at_peak.bytes :
							   row->allocated.bytes);
	}
	about = xasprintf("%s bytes%s%s", COUNT(profile.samples),
			  view->inexact ? "; NOT EXACT: " : "", view->inexact ?: "");
	out_memory(&filters);
	filters_add_source(&filters, source);
	subtitle = filters_lead(&filters, about);
	flame_page(out, &profile, leak_order_title(view->order), subtitle);
	free(subtitle);
	free(about);
	profile_free(&profile);
}
