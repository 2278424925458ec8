// SPDX-License-Identifier: MIT
/* Looks again for the names of "IMAGE+0xOFFSET" frames, and finds which image lacks most. */
#include "profile/unnamed.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/symbols.h"

/* Where the function starts in its file; 0 unless the frame is a bare offset. */
static uint64_t offset_of(const struct profile *profile, const struct profile_frame *frame)
{
	const char *plus = strrchr(profile_string(profile, frame->function), '+');

	return frame->flags & PROFILE_FRAME_UNNAMED && plus ? strtoull(plus + 1, NULL, 16) : 0;
}

/* Only a build id proves that a file is still the one that ran. */
static struct sym_image *find_image(const struct profile *profile, uint32_t id,
				    struct sym_cache *cache)
{
	const char *path = profile_string(profile, profile_image(profile, id)->path);
	const char *build_id = profile_string(profile, profile_image(profile, id)->build_id);

	return *path == '/' && *build_id ? sym_image_find(cache, path, build_id) : NULL;
}

/* Sets @named, by frame, for the offsets in one image. @next chains them, from @first on. */
static bool name_in_image(struct profile *profile, uint32_t first, const uint32_t *next,
			  uint32_t *named)
{
	struct sym_cache *cache = sym_cache_new();
	struct sym_image *image;
	bool any = false;

	if (!cache)
		out_of_memory();
	image = find_image(profile, profile_frame(profile, first)->image, cache);
	for (uint32_t id = first; image && id; id = next[id]) {
		struct profile_frame frame = *profile_frame(profile, id);
		struct sym_frame names[SYM_MAX_INLINED];

		sym_name((struct sym_place){ image, offset_of(profile, &frame) }, SYM_FUNCTIONS,
			 names);
		if (!names[0].function)
			continue;
		frame.function = profile_add_string(profile, names[0].function);
		frame.flags &= ~PROFILE_FRAME_UNNAMED;
		named[id] = profile_add_frame(profile, &frame);
		any = true;
	}
	sym_cache_free(cache);
	return any;
}

static void replace_frames(struct profile *profile, const uint32_t *named)
{
	struct intern before = profile->stacks;
	struct profile_stack stack;

	profile->stacks = (struct intern){ 0 };
	profile->samples = 0;
	for (uint32_t id = 1; id <= before.count; id++) {
		memcpy(&stack, intern_key(&before, id), intern_size(&before, id));
		for (uint32_t i = 0; i < stack.depth; i++)
			stack.frames[i] = named[stack.frames[i]] ?: stack.frames[i];
		profile_add_stack(profile, &stack, *intern_value(&before, id));
	}
	intern_free(&before);
}

void profile_name_offsets(struct profile *profile)
{
	const uint32_t frames = profile->frames.count;
	uint32_t *first = xcalloc(profile->images.count + 1UL, sizeof(*first));
	uint32_t *next = xcalloc(frames + 1UL, sizeof(*next));
	uint32_t *named = xcalloc(frames + 1UL, sizeof(*named));
	bool any = false;

	for (uint32_t id = 1; id <= frames; id++) {
		const struct profile_frame *frame = profile_frame(profile, id);

		if (offset_of(profile, frame)) {
			next[id] = first[frame->image];
			first[frame->image] = id;
		}
	}
	for (uint32_t image = 1; image <= profile->images.count; image++)
		if (first[image])
			any |= name_in_image(profile, first[image], next, named);
	if (any)
		replace_frames(profile, named);
	free(first);
	free(next);
	free(named);
}

static bool could_have_name(const struct profile *profile, const struct profile_frame *frame)
{
	const char *path = profile_string(profile, profile_image(profile, frame->image)->path);

	if (!strcmp(path, SYM_JIT))
		return frame->flags & PROFILE_FRAME_UNNAMED;
	return *path == '/' && offset_of(profile, frame);
}

/* Each sample counts for the innermost frame that lacks a name. Returns 0 if none does. */
static uint32_t image_lacking_most(const struct profile *profile)
{
	uint64_t *samples = xcalloc(profile->images.count + 1UL, sizeof(*samples));
	uint32_t most = 0;

	for (uint32_t id = 1; id <= profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(profile, id);

		for (uint32_t at = stack->depth; at--;) {
			const struct profile_frame *frame =
				profile_frame(profile, stack->frames[at]);

			if (!(frame->flags & PROFILE_FRAME_UNNAMED) ||
			    !could_have_name(profile, frame))
				continue;
			samples[frame->image] += profile_count(profile, id);
			if (samples[frame->image] > samples[most])
				most = frame->image;
			break;
		}
	}
	free(samples);
	return most;
}

char *profile_names_hint(const struct profile *profile)
{
	const uint32_t id = image_lacking_most(profile);
	const char *path;

	if (!id)
		return NULL;
	path = profile_string(profile, profile_image(profile, id)->path);
	if (!strcmp(path, SYM_JIT))
		return xstrdup(
			"generated code has names only if its runtime writes /tmp/perf-PID.map: "
			"`jcmd PID Compiler.perfmap`, `node --perf-basic-prof`, `python -X perf`");
	return symbols_hint(path, profile_string(profile, profile_image(profile, id)->build_id));
}
