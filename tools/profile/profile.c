// SPDX-License-Identifier: MIT
/* Adds strings, images, frames and stacks to a profile, each once. */
#include "profile/profile.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "trace/cgroups/directory.h"
#include "trace/record.h"
#include "util/alloc.h"

#define UNKNOWN "[unknown]"

uint32_t profile_intern(struct intern *table, const void *key, size_t size)
{
	uint32_t id = intern_add(table, key, size);

	if (!id)
		out_of_memory();
	return id;
}

uint32_t profile_add_string(struct profile *profile, const char *text)
{
	return text && *text ? profile_intern(&profile->strings, text, strlen(text)) : 0;
}

uint32_t profile_add_image(struct profile *profile, const struct profile_image *image)
{
	return profile_intern(&profile->images, image, sizeof(*image));
}

uint32_t profile_add_frame(struct profile *profile, const struct profile_frame *frame)
{
	return profile_intern(&profile->frames, frame, sizeof(*frame));
}

void profile_add_stack(struct profile *profile, const struct profile_stack *stack, uint64_t count)
{
	size_t size = profile_stack_size(stack);

	*intern_value(&profile->stacks, profile_intern(&profile->stacks, stack, size)) += count;
	profile->samples += count;
}

uint32_t profile_add_image_of(struct profile *profile, const struct sym_image *image)
{
	struct profile_image made = {
		.path = profile_add_string(profile, image ? sym_image_path(image) : UNKNOWN),
	};

	if (image) {
		made.build_id = profile_add_string(profile, sym_image_build_id(image));
		made.key = profile_add_string(profile, sym_image_key(image));
		made.flags = sym_image_is_kernel(image) ? PROFILE_IMAGE_KERNEL : 0;
	}
	return profile_add_image(profile, &made);
}

size_t profile_add_place(struct profile *profile, struct sym_place place, enum sym_detail detail,
			 uint32_t frames[SYM_MAX_INLINED])
{
	uint32_t image = profile_add_image_of(profile, place.image);
	struct sym_frame names[SYM_MAX_INLINED];
	size_t count = sym_name(place, detail, names);

	for (size_t i = 0; i < count; i++) {
		const struct sym_frame *name = &names[count - 1 - i];
		char made_up[320] = UNKNOWN;
		struct profile_frame frame = {
			.image = image,
			.file = profile_add_string(profile, name->file),
			.line = name->line,
			.flags = (i ? PROFILE_FRAME_INLINED : 0) |
				 (name->function ? 0 : PROFILE_FRAME_UNNAMED) |
				 (name->start ? PROFILE_FRAME_WITHIN : 0),
		};

		if (name->start)
			snprintf(made_up, sizeof(made_up), "%s+0x%" PRIx64,
				 basename(sym_image_path(place.image)), name->start);
		frame.function =
			profile_add_string(profile, name->function ? name->function : made_up);
		frames[i] = profile_add_frame(profile, &frame);
	}
	return count;
}

void profile_push(struct profile_stack *stack, const uint32_t *frames, size_t count,
		  size_t places_left)
{
	if (stack->depth + count + places_left > PROFILE_MAX_FRAMES)
		count = 1;
	memcpy(stack->frames + stack->depth, frames, count * sizeof(*frames));
	stack->depth += (uint32_t)count;
}

static bool is_in_wanted_cgroup(const struct profile_filter *filter, const struct profile *profile,
				const struct profile_stack *stack)
{
	const struct cgroup_place place = { profile_string(profile, stack->cgroup),
					    profile_string(profile, stack->container) };
	bool path_fits = !filter->cgroups.count, name_fits = !filter->containers.count;

	for (unsigned int i = 0; *place.path && i < filter->cgroups.count; i++)
		path_fits |= cgroup_path_within(place.path, filter->cgroups.list[i]);
	for (unsigned int i = 0; i < filter->containers.count; i++)
		name_fits |= cgroup_place_is_called(&place, filter->containers.list[i]);
	return path_fits && name_fits;
}

static bool is_of_wanted_process(const struct profile_filter *filter, const struct profile *profile,
				 const struct profile_stack *stack)
{
	const char *process = profile_string(profile, stack->process);
	bool pid_fits = !filter->nr_pids, name_fits = !filter->processes.count;

	for (unsigned int i = 0; i < filter->nr_pids; i++)
		pid_fits |= filter->pids[i] == stack->pid;
	for (unsigned int i = 0; i < filter->processes.count; i++)
		name_fits |= trace_comm_is(process, filter->processes.list[i]);
	return pid_fits && name_fits;
}

bool profile_wants(const struct profile_filter *filter, const struct profile *profile,
		   const struct profile_stack *stack)
{
	if (!filter)
		return true;
	if (filter->label && strcmp(filter->label, profile_string(profile, stack->label)) != 0)
		return false;
	if (filter->label_uid && (!stack->label || *filter->label_uid != stack->label_uid))
		return false;
	return is_of_wanted_process(filter, profile, stack) &&
	       is_in_wanted_cgroup(filter, profile, stack);
}

void profile_cover(struct profile *profile, int64_t start, int64_t end)
{
	if (!profile->start || start < profile->start)
		profile->start = start;
	if (end > profile->end)
		profile->end = end;
}

void profile_free(struct profile *profile)
{
	intern_free(&profile->strings);
	intern_free(&profile->images);
	intern_free(&profile->frames);
	intern_free(&profile->stacks);
	*profile = (struct profile){ 0 };
}
