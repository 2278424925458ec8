// SPDX-License-Identifier: MIT
/*
 * Packs a backlog on several threads. Each takes a portion of time and makes whole frames of it, so
 * the file is the same kind as one thread would have written. Threads live only for one backlog.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "trace/file/writing.h"
#include "trace/live/portion.h"

struct worker {
	const struct trace *trace;
	pthread_t thread;
	bool has_thread;
	struct portion portion;
	struct built_frame *frames; /* each is one block, which starts with its contexts */
	size_t nr_frames, frames_capacity;
	struct encoder encoder;
	struct builder builder;
};

static bool keep_frame(struct worker *worker)
{
	const struct encoder *encoder = &worker->encoder;
	const size_t size = builder_frame(&worker->builder, SECTION_RECORDS, encoder);
	const size_t count = encoder_latest_count(encoder);
	struct encoder_context *contexts;

	if (worker->builder.failed ||
	    !ARRAY_RESERVE(worker->frames, worker->frames_capacity, worker->nr_frames + 1))
		return false;
	contexts = malloc(count * sizeof(*contexts) + size);
	if (!contexts)
		return false;
	memcpy(contexts, encoder_latest(encoder), count * sizeof(*contexts));
	worker->frames[worker->nr_frames++] = (struct built_frame){
		memcpy(contexts + count, builder_bytes(&worker->builder), size), contexts, count
	};
	return true;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	bool more = true;

	worker->encoder.time = worker->portion.from;
	portion_start(&worker->portion, worker->trace);
	while (more && !worker->portion.failed) {
		encoder_reset(&worker->encoder);
		more = portion_pack(&worker->portion, worker->trace, &worker->encoder);
		if (worker->encoder.count && !keep_frame(worker))
			worker->portion.failed = true;
	}
	return NULL;
}

/* Signals are for the thread that the caller knows. */
static void start(struct worker *worker)
{
	pthread_attr_t attributes;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	worker->has_thread = !pthread_create(&worker->thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
}

static bool hire(struct trace_writer *writer, size_t count)
{
	if (!ARRAY_RESERVE(writer->workers, writer->nr_workers, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		writer->workers[i] = writer->workers[i] ?: calloc(1, sizeof(struct worker));
		if (!writer->workers[i])
			return false;
	}
	return true;
}

static void put_frames(struct trace_writer *writer, struct worker *worker)
{
	if (worker->portion.failed)
		writer->error = writer->error ?: -ENOMEM;
	portion_settle(&worker->portion, writer->source, worker->encoder.time);
	writer->encoder.time = worker->encoder.time;
	encoder_reset(&writer->encoder);
	for (size_t i = 0; i < worker->nr_frames; i++) {
		writer_put_frame(writer, &worker->frames[i]);
		index_checkpoint_if_due(writer);
		free((void *)worker->frames[i].contexts);
	}
	worker->nr_frames = 0;
}

bool workers_pack(struct trace_writer *writer)
{
	uint64_t cuts[TRACE_WRITER_MAX_THREADS + 1];
	const size_t count = portions_plan(writer->source, cuts, writer->max_threads);

	if (!count || !hire(writer, count))
		return false;
	trace_writer_flush(writer);
	for (size_t i = 0; i < count; i++) {
		struct worker *worker = writer->workers[i];

		worker->trace = writer->source;
		worker->portion.is_first = !i;
		worker->portion.from = cuts[i];
		worker->portion.until = cuts[i + 1];
		worker->builder.hurried = true;
		worker->has_thread = false;
		if (i)
			start(worker);
	}
	for (size_t i = 0; i < count; i++) {
		if (writer->workers[i]->has_thread)
			pthread_join(writer->workers[i]->thread, NULL);
		else
			work(writer->workers[i]);
	}
	for (size_t i = 0; i < count; i++)
		put_frames(writer, writer->workers[i]);
	portions_drop(writer->source, cuts[count]);
	return true;
}

void workers_free(struct trace_writer *writer)
{
	for (size_t i = 0; i < writer->nr_workers && writer->workers[i]; i++) {
		portion_free(&writer->workers[i]->portion);
		builder_free(&writer->workers[i]->builder);
		free(writer->workers[i]->frames);
		free(writer->workers[i]);
	}
	free(writer->workers);
}
