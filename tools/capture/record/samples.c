// SPDX-License-Identifier: MIT
/* Feeds samples into a live trace, each with its stack already named. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/out.h"
#include "capture/source/source.h"
#include "capture/stacks/frames.h"
#include "profile/records.h"
#include "profile/sampling.h"
#include "trace/clock.h"
#include "trace/map.h"
#include "trace/producer.h"

/* Names are read between two rounds of the trace, which must not wait long for them. */
#define MAX_DWARF (32 << 20)
#define FIRST_PID_NAMESPACE 0xeffffffcU

struct feed {
	struct sym_cache *cache;
	struct sampler *sampler;
	unsigned int hz, event;
	bool keys_are_tids;
	struct frame_names names;
	struct map threads; /* without the module: tid -> a hash of the name that it was given */
	uint64_t serial;
	uint64_t drained_to;
	struct out data;
};

static void name_thread(struct feed *feed, struct trace *trace, const struct sample *sample,
			uint32_t tid)
{
	uint64_t hash = intern_hash(sample->process, strlen(sample->process)) + sample->pid;
	struct map_slot *slot = map_insert(&feed->threads, tid);
	struct etap_thread_name name = { .pid = sample->pid, .tid = tid, .process = sample->pid };
	char path[64];
	FILE *comm;

	if (!slot || slot->value == hash)
		return;
	slot->value = hash;
	name.serial = ++feed->serial;
	snprintf(name.comm, sizeof(name.comm), "%s", sample->process);
	snprintf(path, sizeof(path), "/proc/%u/task/%u/comm", sample->pid, tid);
	comm = tid == sample->pid ? NULL : fopen(path, "re");
	if (comm && fgets(name.comm, sizeof(name.comm), comm))
		name.comm[strcspn(name.comm, "\n")] = 0;
	if (comm)
		fclose(comm);
	trace_add_name(trace, &(struct trace_name){ .kind = ETAP_NAME_THREAD,
						    .key = tid,
						    .from = sample->time,
						    .data = &name,
						    .size = sizeof(name) });
}

static uint32_t key_of(struct feed *feed, struct trace *trace, const struct sample *sample)
{
	const struct trace_task *task;

	if (!sample->tid)
		return sample->interrupted_idle ? 0 : UINT32_MAX;
	if (!trace_sees_threads(trace)) {
		name_thread(feed, trace, sample, sample->pid);
		name_thread(feed, trace, sample, sample->tid);
	}
	if (feed->keys_are_tids)
		return sample->tid;
	task = trace_task_by_tid(trace, sample->tid, sample->time);
	return task ? task->key : UINT32_MAX;
}

static int push(struct feed *feed, struct trace *trace, const struct sample *sample)
{
	struct profile_stack stack = { .hz = feed->hz, .flags = sample->flags };
	uint32_t key = key_of(feed, trace, sample);

	if (sampler_scope(feed->sampler)->cycles)
		stack.flags |= PROFILE_STACK_TIME_ESTIMATED;
	frame_names_push(&feed->names, &stack, sample->places, sample->depth);
	sample_encode(&feed->data, &feed->names.profile, &stack);
	return trace_push(trace, sample->time, sample->cpu, key, feed->event, feed->data.data,
			  out_size(&feed->data));
}

static int drain(void *context, struct trace *trace)
{
	struct feed *feed = context;
	uint64_t until = sampler_round(feed->sampler);
	const struct sample *sample;
	char *warning = sampling_take_warning(feed->sampler);
	int error = 0;

	if (warning)
		cli_warn("%s", warning);
	free(warning);
	while (!error && (sample = sampler_next(feed->sampler, until)))
		error = push(feed, trace, sample);
	if (!error)
		error = trace_note_loss(trace, LOSS_SAMPLES, feed->drained_to, until,
					sampler_take_lost(feed->sampler));
	feed->drained_to = until;
	frame_names_trim(&feed->names, feed->cache);
	return error;
}

static void close_feed(void *context)
{
	struct feed *feed = context;

	frame_names_free(&feed->names);
	sampler_close(feed->sampler);
	sym_cache_free(feed->cache);
	map_free(&feed->threads);
	out_close(&feed->data);
	free(feed);
}

/* Nearly every stack passes through the C library, whose debug data is the slowest to unpack. */
static void load_c_library(struct sym_cache *cache)
{
	struct sym_space *self = sym_space_new(cache, getpid());
	struct sym_frame frames[SYM_MAX_INLINED];

	if (self && !sym_space_load(self))
		sym_name(sym_space_find(self, (uintptr_t)getpid), SYM_LINES, frames);
	sym_space_free(self);
}

static int start_feed(struct trace *trace, unsigned int hz)
{
	struct sampler_options options = { .hz = hz,
					   .stack_bytes = SAMPLER_STACK_BYTES,
					   .skip_self = true };
	struct feed *feed = xcalloc(1, sizeof(*feed));
	struct stat pids;
	int result;

	feed->hz = hz;
	feed->keys_are_tids = !trace_sees_threads(trace) || stat("/proc/self/ns/pid", &pids) ||
			      pids.st_ino == FIRST_PID_NAMESPACE;
	out_memory(&feed->data);
	frame_names_start(&feed->names, trace, SAMPLE_NAME_FRAME, true);
	feed->cache = sym_cache_new();
	if (!feed->cache)
		out_of_memory();
	sym_cache_limit_dwarf(feed->cache, MAX_DWARF);
	load_c_library(feed->cache);
	feed->sampler = sampling_start(&options, feed->cache);
	feed->drained_to = monotonic_ns();
	result = feed->sampler ? trace_define(trace, &sample_event) : 0;
	feed->event = (unsigned int)result;
	if (result > 0)
		result = trace_add_producer(
			trace, &(struct trace_producer){ .fd = sampler_fd(feed->sampler),
							 .drain = drain,
							 .close = close_feed,
							 .context = feed });
	if (feed->sampler && !result)
		return 0;
	close_feed(feed);
	return result ? cli_error("cannot add samples to the trace: %s", strerror(-result)) : 1;
}

static unsigned int rate_of(const char *value)
{
	return (unsigned int)cli_count("--sample", value, 1, SAMPLER_MAX_HZ);
}

int sample_option_prepare(struct source *source, const char *value)
{
	rate_of(value);
	source->module_optional = true;
	return 0;
}

int sample_option_start(struct source *source, const char *value)
{
	if (trace_event_named(source->trace, SAMPLE_EVENT))
		cli_usage("--sample may be given only once");
	return start_feed(source->trace, rate_of(value));
}
