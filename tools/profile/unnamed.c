// SPDX-License-Identifier: MIT
/* Looks again for the names of "IMAGE+0xOFFSET" frames, and finds which image lacks most. */
#include "profile/unnamed.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/symbols.h"
#include "util/xtable.h"

/* Each takes up to three descriptors, of the 1,024 that a process usually has. */
#define MAX_OPEN_IMAGES 200

/* Where the function starts in its file; 0 unless the frame is a bare offset. */
static uint64_t offset_of(const struct profile *profile, const struct profile_frame *frame)
{
	const char *plus = strrchr(profile_string(profile, frame->function), '+');

	return frame->flags & PROFILE_FRAME_UNNAMED && plus ? strtoull(plus + 1, NULL, 16) : 0;
}

void offset_namer_free(struct offset_namer *namer)
{
	sym_cache_free(namer->cache);
	map_free(&namer->images);
	namer->cache = NULL;
}

/* Only a build id proves that a file is still the one that ran. */
static struct sym_image *find_image(struct offset_namer *namer, const struct profile *profile,
				    uint32_t id)
{
	const char *path = profile_string(profile, profile_image(profile, id)->path);
	const char *build_id = profile_string(profile, profile_image(profile, id)->build_id);
	struct map_slot *slot = map_find(&namer->images, id);

	if (slot || *path != '/' || !*build_id)
		return slot ? slot->pointer : NULL;
	if (namer->cache && sym_cache_images(namer->cache) >= MAX_OPEN_IMAGES)
		offset_namer_free(namer);
	namer->cache = namer->cache ?: sym_cache_new();
	if (!namer->cache)
		out_of_memory();
	slot = xmap_insert(&namer->images, id);
	slot->pointer = sym_image_find(namer->cache, path, build_id);
	return slot->pointer;
}

uint32_t offset_namer_name(struct offset_namer *namer, struct profile *profile, uint32_t id)
{
	struct profile_frame frame = *profile_frame(profile, id);
	struct sym_place place = { .offset = offset_of(profile, &frame) };
	struct sym_frame names[SYM_MAX_INLINED];

	place.image = place.offset ? find_image(namer, profile, frame.image) : NULL;
	if (!place.image)
		return id;
	sym_name(place, SYM_FUNCTIONS, names);
	if (!names[0].function ||
	    (!(frame.flags & PROFILE_FRAME_WITHIN) && sym_is_before_unlisted_code(place)))
		return id;
	frame.function = profile_add_string(profile, names[0].function);
	frame.flags &= ~(PROFILE_FRAME_UNNAMED | PROFILE_FRAME_WITHIN);
	return profile_add_frame(profile, &frame);
}

/* Sets @named, by frame, for the offsets in one image. @next chains them, from @first on. */
static bool name_in_image(struct profile *profile, uint32_t first, const uint32_t *next,
			  uint32_t *named)
{
	struct offset_namer namer = { 0 };
	bool any = false;

	for (uint32_t id = first; id; id = next[id]) {
		named[id] = offset_namer_name(&namer, profile, id);
		any |= named[id] != id;
	}
	offset_namer_free(&namer);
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

static const char *image_path(const struct profile *profile, const struct profile_frame *frame)
{
	return profile_string(profile, profile_image(profile, frame->image)->path);
}

static bool is_of_runtime(const struct profile *profile, const struct profile_frame *frame)
{
	const char *path = image_path(profile, frame);

	return !strcmp(path, SYM_PYTHON) || !strcmp(path, SYM_JAVA);
}

static bool could_have_name(const struct profile *profile, const struct profile_frame *frame)
{
	const char *path = image_path(profile, frame);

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

			/* What started an interpreter is not worth a hint. */
			if (is_of_runtime(profile, frame))
				break;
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
			"this generated code has names only if its runtime writes /tmp/perf-PID.map, "
			"as with `node --perf-basic-prof` or `jcmd PID Compiler.perfmap`");
	return symbols_hint(path, profile_string(profile, profile_image(profile, id)->build_id));
}

char *profile_runtime_hint(const struct profile *profile)
{
	uint64_t *samples = xcalloc(profile->frames.count + 1UL, sizeof(*samples)), count;
	const char *note;
	uint32_t most = 0;

	for (uint32_t id = 1; id <= profile->stacks.count; id++) {
		const uint32_t outermost = profile_stack(profile, id)->frames[0];

		if (strcmp(image_path(profile, profile_frame(profile, outermost)), SYM_NOTE) != 0)
			continue;
		samples[outermost] += profile_count(profile, id);
		most = samples[outermost] > samples[most] ? outermost : most;
	}
	count = samples[most];
	free(samples);
	if (!most || count < profile->samples / 100)
		return NULL;
	note = profile_string(profile, profile_frame(profile, most)->function);
	note += *note == '[';
	return xasprintf("%.1f%% of samples have %.*s",
			 100.0 * (double)count / (double)profile->samples, (int)strcspn(note, "]"),
			 note);
}

char *profile_offset_hint(const struct profile *profile, const char *function)
{
	for (uint32_t id = 1; id <= profile->frames.count; id++) {
		const struct profile_frame *frame = profile_frame(profile, id);
		const struct profile_image *image = profile_image(profile, frame->image);
		const char *path = profile_string(profile, image->path);

		if (*path == '/' && offset_of(profile, frame) &&
		    !strcmp(function, profile_string(profile, frame->function)))
			return symbols_hint(path, profile_string(profile, image->build_id));
	}
	return NULL;
}
