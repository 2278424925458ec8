// SPDX-License-Identifier: MIT
/* Reads the stacks of a recording, and finds the one of each wait. */
#include "analysis/why/stacks.h"

#include <stdlib.h>

#include "profile/stack_records.h"
#include "trace/limit.h"

/* Beyond this, new sites keep only their running function. That is some 100,000 stacks. */
#define MAX_STACK_BYTES LIMIT(64UL << 20)
#define MAX_FUNCTION_BYTES 256
/* Samples lie within a wait only where its thread ran between two tries. */
#define WAIT_REACH 16

struct why_stacks {
	struct profile profile; /* its texts are those of the frames */
	struct sample_reader reader;
	struct intern stacks; /* a struct profile_stack -> its struct why_stack */
	struct intern sites;
	struct map known; /* a recorded stack's number, and whether of a wait -> its site */
	size_t bytes;
	bool runs_unasked; /* its samples are those that every recording has */
};

struct site_key {
	uint32_t stack, function;
};

struct why_stacks *why_stacks_new(void)
{
	struct why_stacks *stacks = xcalloc(1, sizeof(*stacks));

	stacks->reader.profile = &stacks->profile;
	return stacks;
}

static struct why_stack **stack_slot(const struct why_stacks *stacks, uint32_t id)
{
	return (struct why_stack **)intern_value(&stacks->stacks, id);
}

static struct why_frame frame_of(const struct profile *profile, uint32_t id)
{
	const struct profile_frame *frame = profile_frame(profile, id);
	const struct profile_image *image = profile_image(profile, frame->image);
	const char *path = profile_string(profile, image->path);

	return (struct why_frame){
		.function = profile_string(profile, frame->function),
		.file = frame->file ? profile_string(profile, frame->file) : NULL,
		.line = frame->line,
		.kernel = image->flags & PROFILE_IMAGE_KERNEL,
		.libc = stack_image_is_libc(path),
		.of_runtime = !strcmp(path, SYM_PYTHON) || !strcmp(path, SYM_JAVA),
		.unnamed = frame->flags & PROFILE_FRAME_UNNAMED || !strcmp(path, SYM_NOTE),
	};
}

/* Returns its number, or 0 if there is no room. */
static uint32_t add_stack(struct why_stacks *stacks, struct profile_stack *read)
{
	const uint32_t depth = read->depth, flags = read->flags;
	const size_t size = sizeof(struct why_stack) + depth * sizeof(struct why_frame);
	struct why_stack *stack;
	uint32_t id;

	/* Whose it was, and at what rate it was taken, make no other stack. */
	memset(read, 0, offsetof(struct profile_stack, frames));
	read->depth = depth;
	read->flags = flags & (PROFILE_STACK_CUT | PROFILE_STACK_GUESSED);
	id = intern_find(&stacks->stacks, read, profile_stack_size(read));
	if (id || stacks->bytes + stacks->stacks.bytes > MAX_STACK_BYTES)
		return id;
	stack = xmalloc(size);
	*stack = (struct why_stack){ .depth = depth,
				     .cut = flags & PROFILE_STACK_CUT,
				     .guessed = flags & PROFILE_STACK_GUESSED };
	for (uint32_t i = 0; i < depth; i++)
		stack->frames[i] = frame_of(&stacks->profile, read->frames[depth - 1 - i]);
	stacks->bytes += size;
	id = xintern(&stacks->stacks, read, profile_stack_size(read));
	*stack_slot(stacks, id) = stack;
	return id;
}

static uint32_t function_text(struct why *why, const char *name, size_t size)
{
	return why_text_id(why, name, earlier(size, MAX_FUNCTION_BYTES));
}

static uint32_t add_site(struct why_stacks *stacks, struct site_key key)
{
	return key.stack || key.function ? xintern(&stacks->sites, &key, sizeof(key)) : 0;
}

static uint32_t recorded_site(struct why *why, const struct trace_record *record, bool of_wait)
{
	const struct stack_payload *payload = record->data;
	const uint64_t number = (uint64_t)payload->stack << 1 | of_wait;
	struct why_stacks *stacks = why->stacks;
	uint32_t site = map_value(&stacks->known, number);
	struct site_key key = { 0 };
	struct profile_stack read;

	if (site || !stack_record_read(&stacks->reader, why->trace, record, &read))
		return site;
	stacks->runs_unasked |= !of_wait;
	if (!of_wait) {
		const char *name = profile_string(
			&stacks->profile, profile_running(&stacks->profile, &read)->function);

		key.function = function_text(why, name, strlen(name));
		if (!key.function)
			return 0;
	}
	key.stack = add_stack(stacks, &read);
	site = add_site(stacks, key);
	xmap_insert(&stacks->known, number)->value = site;
	return site;
}

static uint32_t sampled_site(struct why *why, const struct trace_record *record)
{
	const struct trace_bytes name = sample_function(why->options.samples, why->trace, record);
	struct site_key key = { .function = function_text(why, name.data, name.size) };
	struct profile_stack read;

	if (key.function && sample_read(&why->stacks->reader, why->trace, record, &read))
		key.stack = add_stack(why->stacks, &read);
	return add_site(why->stacks, key);
}

bool why_feed_wait_stack(struct why *why, const struct trace_record *record)
{
	uint32_t site;

	if (stack_record_kind(record) != STACK_OF_WAIT)
		return false;
	/* Of a late one, nothing says in which wait it lay. */
	if (!record->task->key || (record->flags & TRACE_RECORD_LATE) || why_is_resuming(why))
		return true;
	site = recorded_site(why, record, true);
	if (site)
		why_moment_add(why, &why_thread_by_key(why, record->task->key)->samples, site);
	return true;
}

void why_feed_sample(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const uint32_t site = stack_record_kind(record) == STACK_OF_RUN ?
				      recorded_site(why, record, false) :
				      sampled_site(why, record);

	if (site)
		why_moment_add(why, &thread->samples, site);
}

struct why_site why_site(const struct why *why, uint32_t id)
{
	const struct site_key *key = id ? intern_key(&why->stacks->sites, id) : NULL;

	if (!key)
		return (struct why_site){ 0 };
	return (struct why_site){ key->stack ? *stack_slot(why->stacks, key->stack) : NULL,
				  key->function };
}

uint32_t why_least_samples(const struct why *why)
{
	return why->stacks->runs_unasked ? 2 : 1;
}

uint32_t why_wait_site(const struct why *why, struct why_thread *thread, uint64_t time)
{
	const struct moments *samples = &thread->samples;
	const struct segment *wait = why_segment_before(thread, time);
	const uint64_t end = segment_end(thread, wait);
	size_t at = why_moments_before(samples, end);

	/* Where records were lost, one segment may stand for many waits. */
	if (!is_asleep(wait) && (wait->state != WHY_UNSEEN || why->blind_until > wait->start))
		return 0;
	for (unsigned int i = 0; i < WAIT_REACH && at-- && samples->at[at].time >= wait->start; i++)
		if (!why_site(why, samples->at[at].id).function)
			return samples->at[at].id;
	return 0;
}

void why_stacks_free(struct why_stacks *stacks)
{
	for (uint32_t id = 1; id <= stacks->stacks.count; id++)
		free(*stack_slot(stacks, id));
	intern_free(&stacks->stacks);
	intern_free(&stacks->sites);
	map_free(&stacks->known);
	sample_reader_free(&stacks->reader);
	profile_free(&stacks->profile);
	free(stacks);
}
