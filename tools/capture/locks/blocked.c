// SPDX-License-Identifier: MIT
/* Scans the threads now and then, and writes futex.blocked and the records that describe its stack. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "analysis/locks/idle.h"
#include "capture/locks/blocked.h"
#include "trace/clock.h"
#include "trace/producer.h"
#include "util/cli.h"

#define MIN_PERIOD_NS 50000000ULL
/* Scans are spaced so that they take no more than this share of the time. */
#define TIME_SHARE 20
#define MAX_FRAMES 16
#define MAX_FIELDS 7
#define MAX_TEXT 4200 /* a path and a build id */

enum event {
	BLOCKED,
	UNBLOCKED,
	STUCK,
	STACK,
	IMAGE,
	SOURCE,
	EVENTS
};

/* Each field takes a word, and a slice's bytes follow the last. Stacks are as libetap-preload's. */
#define FIELD(n, name, type, format)                                              \
	{                                                                         \
		name, 8 * (n), 8, ETAP_TYPE_##type, ETAP_FORMAT_##format, 0, NULL \
	}
#define NUMBER(n, name, format) FIELD(n, name, UNSIGNED, format)
#define SLICE(n, name, type)                                                                      \
	{                                                                                         \
		name, 8 * (n), sizeof(struct etap_slice), ETAP_TYPE_##type, ETAP_FORMAT_PLAIN, 0, \
			NULL                                                                      \
	}

static const struct definition {
	const char *name, *help;
	struct trace_field fields[MAX_FIELDS];
} definitions[EVENTS] = {
	[BLOCKED] = { "futex.blocked",
		      "A thread was found waiting on a futex.",
		      { NUMBER(0, "address", HEX), NUMBER(1, "value", PLAIN),
			NUMBER(2, "kind", PLAIN), NUMBER(3, "bitset", BOOL),
			NUMBER(4, "timed", BOOL), NUMBER(5, "holder", THREAD),
			NUMBER(6, "stack", HEX) } },
	[UNBLOCKED] = { "futex.unblocked",
			"That thread was found to have gone on.",
			{ NUMBER(0, "address", HEX) } },
	[STUCK] = { "futex.stuck",
		    "All threads of its process wait so, and only a signal can wake one.",
		    { NUMBER(0, "address", HEX) } },
	[STACK] = { "futex.stack",
		    "The call stack of a thread that was found waiting.",
		    { NUMBER(0, "stack", HEX), NUMBER(1, "space", HEX), NUMBER(2, "cut", PLAIN),
		      SLICE(3, "frames", WORDS) } },
	[IMAGE] = { "futex.image",
		    "The file at an address of such a stack.",
		    { NUMBER(0, "space", HEX), NUMBER(1, "start", HEX), NUMBER(2, "size", HEX),
		      NUMBER(3, "offset", HEX), NUMBER(4, "bias", HEX), SLICE(5, "path", STRING),
		      SLICE(6, "build_id", BYTES) } },
	[SOURCE] = { "futex.source",
		     "A Python or Java frame of such a stack.",
		     { NUMBER(0, "source", HEX), NUMBER(1, "line", PLAIN),
		       SLICE(2, "function", STRING), SLICE(3, "file", STRING),
		       SLICE(4, "image", STRING) } },
};

struct payload {
	uint64_t words[MAX_FIELDS + MAX_TEXT / 8];
	size_t size;
};

/* A thread that was waiting at the latest scan. */
struct sighting {
	struct waiter waiter;
	uint32_t key, holder; /* the threads' keys */
	uint64_t stack; /* 0 until it was reported */
	uint64_t scan;
	bool began_before; /* the first scan, so the kernel will not tell of its end */
	bool is_stuck; /* and was reported so */
};

struct watch {
	struct subjects *subjects;
	struct sym_cache *cache;
	struct sym_space *space; /* of the process that is being scanned, once it is needed */
	struct map sightings; /* by tid */
	struct map switches, earlier_switches; /* by pid, of this scan and of the one before */
	int ids[EVENTS], error;
	uint64_t scan, next_scan, stacks, sources;
	bool has_warned;
};

static size_t count_fields(enum event event)
{
	size_t count = 0;

	while (count < MAX_FIELDS && definitions[event].fields[count].name)
		count++;
	return count;
}

static void add_slice(struct payload *payload, unsigned int field, const void *bytes, size_t size)
{
	const size_t room = sizeof(payload->words) - payload->size;
	const struct etap_slice slice = { payload->size, size < room ? size : room };

	memcpy((char *)payload->words + payload->size, bytes, slice.length);
	memcpy(&payload->words[field], &slice, sizeof(slice));
	payload->size += slice.length;
}

static void push(struct watch *watch, const struct sighting *sighting, enum event event,
		 const struct payload *payload)
{
	watch->error = watch->error ?:
			       trace_push(watch->subjects->trace, monotonic_ns(), 0, sighting->key,
					  watch->ids[event], payload->words,
					  payload->size ?: 8 * count_fields(event));
}

/* Each address is described as a segment of one byte, in a space that only this stack has. */
static void push_image(struct watch *watch, const struct sighting *sighting, uint64_t address,
		       struct sym_place place, uint64_t bias)
{
	struct payload payload = { { sighting->stack, address, 1, place.offset, bias },
				   8 * count_fields(IMAGE) };
	const char *hex = sym_image_build_id(place.image), *path = sym_image_path(place.image);
	uint8_t id[64];
	size_t length = 0;

	for (; length < sizeof(id) && hex[2 * length]; length++)
		id[length] = strtoul((char[]){ hex[2 * length], hex[2 * length + 1], 0 }, NULL, 16);
	add_slice(&payload, 5, path, strlen(path));
	add_slice(&payload, 6, id, length);
	push(watch, sighting, IMAGE, &payload);
}

/* Describes the frames of a runtime's place, and returns how many ids of them it put into @frames. */
static size_t push_sources(struct watch *watch, const struct sighting *sighting,
			   struct sym_place place, uint64_t *frames, size_t room)
{
	const char *image = sym_image_path(place.image);
	struct sym_frame names[SYM_MAX_INLINED];
	const size_t count = sym_name(place, SYM_LINES, names);
	size_t i;

	for (i = 0; i < count && i < room; i++) {
		const char *function = names[i].function ?: "[unknown]",
			   *file = names[i].file ?: "";
		struct payload payload = { { ++watch->sources | PRELOAD_SOURCE, names[i].line },
					   8 * count_fields(SOURCE) };

		add_slice(&payload, 2, function, strlen(function));
		add_slice(&payload, 3, file, strlen(file));
		add_slice(&payload, 4, image, strlen(image));
		push(watch, sighting, SOURCE, &payload);
		frames[i] = payload.words[0];
	}
	return strcmp(image, SYM_NOTE) ? i : 0;
}

/* Describes the file of a native place, and returns the place as a return address. */
static uint64_t push_native(struct watch *watch, const struct sighting *sighting,
			    struct sym_place place)
{
	uint64_t address = sighting->waiter.futex.ip;

	if (place.image) {
		sym_space_locate(watch->space, place.image, place.offset, &address);
		push_image(watch, sighting, address, place, 0);
	}
	return address + 1;
}

static void describe_stack(struct watch *watch, struct sighting *sighting)
{
	struct sym_place places[MAX_FRAMES], variable = { 0 };
	uint64_t frames[MAX_FRAMES], bias = 0;
	struct payload payload;
	size_t count = 0, depth;
	bool cut;

	sighting->stack = ++watch->stacks;
	if (!watch->space) {
		watch->space = sym_space_new(watch->cache, sighting->waiter.pid);
		if (!watch->space)
			out_of_memory();
		sym_space_load(watch->space);
	}
	depth = waiter_unwind(&sighting->waiter, watch->space, places, MAX_FRAMES, &cut);
	for (size_t i = 0; i < depth; i++) {
		if (count == MAX_FRAMES)
			cut = true;
		else if (places[i].image && sym_image_is_of_runtime(places[i].image))
			count += push_sources(watch, sighting, places[i], frames + count,
					      MAX_FRAMES - count);
		else
			frames[count++] = push_native(watch, sighting, places[i]);
	}
	variable.image = waiter_image(&sighting->waiter, watch->space, &bias);
	if (variable.image)
		push_image(watch, sighting, sighting->waiter.futex.address, variable, bias);
	payload = (struct payload){ { sighting->stack, sighting->stack, cut },
				    8 * count_fields(STACK) };
	add_slice(&payload, 3, frames, count * sizeof(*frames));
	push(watch, sighting, STACK, &payload);
}

static const struct trace_task *task_of(const struct watch *watch, pid_t tid)
{
	return tid ? trace_task_by_tid(watch->subjects->trace, tid, monotonic_ns()) : NULL;
}

static void report(struct watch *watch, struct sighting *sighting)
{
	const struct etap_ev_futex *futex = &sighting->waiter.futex;
	const struct trace_task *holder = task_of(watch, waiter_holder(&sighting->waiter));
	const uint32_t key = holder ? holder->key : 0;

	if (sighting->stack && sighting->holder == key)
		return;
	sighting->holder = key;
	if (!sighting->stack)
		describe_stack(watch, sighting);
	push(watch, sighting, BLOCKED,
	     &(struct payload){ .words = { futex->address, futex->value, futex->kind, futex->bitset,
					   futex->timed, key, sighting->stack } });
}

static void end_sighting(struct watch *watch, struct sighting *sighting)
{
	if (sighting->stack)
		push(watch, sighting, UNBLOCKED,
		     &(struct payload){ .words = { sighting->waiter.futex.address } });
	sighting->stack = 0;
	sighting->began_before = sighting->is_stuck = false;
}

static bool is_same_wait(const struct waiter *a, const struct waiter *b)
{
	return a->futex.address == b->futex.address && a->futex.value == b->futex.value &&
	       a->sp == b->sp;
}

/* False if the process may not be looked into. */
static bool scan_thread(struct watch *watch, pid_t pid, pid_t tid, bool stuck)
{
	const struct trace_task *task = task_of(watch, tid);
	struct waiter waiter = { .pid = pid, .tid = tid };
	const int waits = task ? waiter_read(&waiter) : 0;
	struct sighting *sighting;
	bool lasts;

	/* A whole machine has too many idle threads to unwind. */
	if (waits <= 0 || (!watch->subjects->nr_pids && futex_looks_idle(&waiter.futex)))
		return waits != -EPERM && waits != -EACCES;
	sighting = xmap_ensure(&watch->sightings, tid, sizeof(*sighting));
	lasts = is_same_wait(&sighting->waiter, &waiter);
	if (!lasts)
		end_sighting(watch, sighting);
	sighting->waiter = waiter;
	sighting->key = task->key;
	sighting->scan = watch->scan;
	sighting->began_before |= watch->scan == 1;
	if (lasts || stuck || watch->scan == 1)
		report(watch, sighting);
	if (stuck && !sighting->is_stuck)
		push(watch, sighting, STUCK,
		     &(struct payload){ .words = { waiter.futex.address } });
	sighting->is_stuck = stuck;
	return true;
}

/* Whether its threads all wait for each other, and none has run since the scan before. */
static bool is_stuck(struct watch *watch, pid_t pid)
{
	const uint64_t switches = waiter_switches_if_all_wait(pid);

	if (switches)
		xmap_insert(&watch->switches, pid)->value = switches;
	return switches && switches == map_value(&watch->earlier_switches, pid);
}

static void scan_process(struct watch *watch, pid_t pid)
{
	const struct trace_record record = { .time = monotonic_ns(), .task = task_of(watch, pid) };
	const struct dirent *entry;
	bool allowed = true, stuck;
	DIR *threads;

	if (!record.task || record.task->flags & ETAP_THREAD_KERNEL ||
	    !subjects_has(watch->subjects, &record))
		return;
	/* A whole machine has processes that wait for a signal on purpose. */
	stuck = watch->subjects->nr_pids && is_stuck(watch, pid);
	/* Under the library no wait begins unseen, and each lock has its stack and holder. */
	if (watch->subjects->preloaded && !stuck)
		return;
	threads = waiter_list_threads(pid);
	while (threads && allowed && (entry = readdir(threads)))
		allowed = scan_thread(watch, pid, (pid_t)strtol(entry->d_name, NULL, 10), stuck);
	if (threads)
		closedir(threads);
	if (watch->space)
		sym_space_free(watch->space);
	watch->space = NULL;
	if (!allowed && watch->scan == 1 && !watch->has_warned) {
		cli_warn(
			"no right to look into process %d, so waits that began before the capture are not seen; run as root",
			pid);
		watch->has_warned = true;
	}
}

static bool end_if_gone(struct map_slot *slot, void *context)
{
	struct sighting *sighting = slot->pointer;
	struct watch *watch = context;

	if (sighting->scan == watch->scan)
		return false;
	end_sighting(watch, sighting);
	free(sighting);
	return true;
}

/* In every round, and so in the last: a wait that has ended must not be reported as endless. */
static void check_early_waits(struct watch *watch)
{
	map_for_each(slot, &watch->sightings) {
		struct sighting *sighting = slot->pointer;
		struct waiter now = sighting->waiter;

		if (!sighting->began_before || futex_looks_idle(&now.futex) ||
		    (waiter_read(&now) > 0 && is_same_wait(&sighting->waiter, &now)))
			continue;
		end_sighting(watch, sighting);
		sighting->waiter.sp = 0;
	}
}

static int scan(void *context, struct trace *trace)
{
	struct watch *watch = context;
	const uint64_t start = monotonic_ns();
	const struct dirent *entry;
	DIR *processes;
	uint64_t pause;

	if (start < watch->next_scan) {
		check_early_waits(watch);
		return watch->error;
	}
	trace_update_names(trace);
	watch->scan++;
	map_free(&watch->earlier_switches);
	watch->earlier_switches = watch->switches;
	watch->switches = (struct map){ 0 };
	processes = opendir("/proc");
	while (processes && (entry = readdir(processes)))
		scan_process(watch, (pid_t)strtol(entry->d_name, NULL, 10));
	if (processes)
		closedir(processes);
	map_remove_if(&watch->sightings, end_if_gone, watch);
	/* The first scan also opens files, which later ones need not. */
	pause = watch->scan == 1 ? 0 : TIME_SHARE * (monotonic_ns() - start);
	watch->next_scan = monotonic_ns() + (pause > MIN_PERIOD_NS ? pause : MIN_PERIOD_NS);
	return watch->error;
}

static void stop(void *context)
{
	struct watch *watch = context;

	map_free_with(&watch->sightings, free);
	map_free(&watch->switches);
	map_free(&watch->earlier_switches);
	sym_cache_free(watch->cache);
	free(watch);
}

int blocked_watch(struct subjects *subjects)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));
	int result = 0;

	watch->subjects = subjects;
	watch->cache = sym_cache_new();
	if (!watch->cache)
		out_of_memory();
	for (enum event event = 0; event < EVENTS && result >= 0; event++)
		result = watch->ids[event] =
			trace_define(subjects->trace,
				     &(struct trace_event){ .name = definitions[event].name,
							    .fixed_size = 8 * count_fields(event),
							    .nfields = count_fields(event),
							    .fields = definitions[event].fields,
							    .help = definitions[event].help });
	if (result >= 0)
		result = trace_add_producer(
			subjects->trace,
			&(struct trace_producer){
				.context = watch, .fd = -1, .drain = scan, .close = stop });
	if (result >= 0)
		return 0;
	stop(watch);
	return cli_error("cannot look for waiting threads: %s", strerror(-result));
}
