// SPDX-License-Identifier: MIT
/* Names each place once, and writes each new frame to the trace. */
#include "capture/stacks/frames.h"

#include "profile/stack_records.h"
#include "util/alloc.h"

#define MAX_IMAGES 1000

void frame_names_start(struct frame_names *names, struct trace *trace, uint16_t kind,
		       bool libc_lines)
{
	*names = (struct frame_names){ .trace = trace, .kind = kind, .libc_lines = libc_lines };
	out_memory(&names->data);
}

static void write_new_frames(struct frame_names *names)
{
	while (names->written < names->profile.frames.count) {
		sample_encode_frame(&names->data, &names->profile, ++names->written);
		trace_add_name(names->trace,
			       &(struct trace_name){ .kind = names->kind,
						     .key = names->written,
						     .data = names->data.data,
						     .size = (uint32_t)out_size(&names->data) });
	}
}

enum sym_detail frame_names_detail(const struct frame_names *names, struct sym_place place)
{
	const bool is_libc = place.image && stack_image_is_libc(sym_image_path(place.image));

	return is_libc && !names->libc_lines ? SYM_FUNCTIONS : SYM_LINES;
}

static uint32_t chain_of(struct frame_names *names, struct sym_place place)
{
	uint64_t *chain =
		intern_value(&names->places, profile_intern(&names->places, &place, sizeof(place)));
	uint32_t frames[SYM_MAX_INLINED];
	size_t count;

	if (*chain)
		return (uint32_t)*chain;
	if (place.image)
		sym_image_get(place.image);
	count = profile_add_place(&names->profile, place, frame_names_detail(names, place), frames);
	*chain = profile_intern(&names->chains, frames, count * sizeof(*frames));
	write_new_frames(names);
	return (uint32_t)*chain;
}

void frame_names_push(struct frame_names *names, struct profile_stack *stack,
		      const struct sym_place *places, size_t count)
{
	while (count--) {
		const uint32_t chain = chain_of(names, places[count]);

		profile_push(stack, intern_key(&names->chains, chain),
			     intern_size(&names->chains, chain) / sizeof(uint32_t), count);
	}
}

void frame_names_push_kernel(struct frame_names *names, struct profile_stack *stack,
			     const char *symbol)
{
	struct profile *profile = &names->profile;
	const size_t length = symbol ? strcspn(symbol, "+ ") : 0;
	const char *module = length ? strchr(symbol, '[') : NULL;
	const struct profile_image image = {
		.path = profile_add_string(profile, module ?: "[kernel]"),
		.flags = PROFILE_IMAGE_KERNEL,
	};
	const struct profile_frame frame = {
		.image = profile_add_image(profile, &image),
		.function = length ? profile_intern(&profile->strings, symbol, length) :
				     profile_add_string(profile, "[unknown]"),
		.flags = length ? 0 : PROFILE_FRAME_UNNAMED,
	};

	if (stack->depth < PROFILE_MAX_FRAMES)
		stack->frames[stack->depth++] = profile_add_frame(profile, &frame);
	write_new_frames(names);
}

/* A place holds its image, so that no other image gets that address while the place is known. */
static void forget_places(struct frame_names *names)
{
	for (uint32_t id = 1; id <= names->places.count; id++)
		sym_image_put(((const struct sym_place *)intern_key(&names->places, id))->image);
	intern_free(&names->places);
}

void frame_names_trim(struct frame_names *names, struct sym_cache *cache)
{
	if (sym_cache_images(cache) > MAX_IMAGES) {
		forget_places(names);
		sym_cache_trim(cache);
	}
}

void frame_names_free(struct frame_names *names)
{
	forget_places(names);
	profile_free(&names->profile);
	intern_free(&names->chains);
	out_close(&names->data);
}
