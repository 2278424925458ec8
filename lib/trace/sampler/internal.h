/* SPDX-License-Identifier: MIT */
/* What the files of the sampler share. */
#ifndef ETAP_SAMPLER_INTERNAL_H
#define ETAP_SAMPLER_INTERNAL_H

#include <linux/perf_event.h>
#include <pthread.h>

#include "bpf/python_wire.h"
#include "trace/clock.h"
#include "trace/heap.h"
#include "trace/map.h"
#include "trace/sampler/sampler.h"

#if defined(__aarch64__)
#define SAMPLED_REGISTERS 33
#else
#define SAMPLED_REGISTERS 17
#endif

struct sample_record {
	struct perf_event_header header;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time;
	uint64_t more[]; /* the kernel's stack, the user's registers and stack, the cgroup */
};

/* A record that was moved out of its ring to make room. */
struct queued_record {
	struct queued_record *next;
	uint64_t time, words[];
};

/* The Python frames that came for the next sample of a CPU. */
struct sampler_python_ring {
	int fd; /* of the event through which they reach the ring */
	int32_t tid; /* whose they are; 0 once they are used */
	struct cpython_stack stack;
};

struct sampler_python {
	struct bpf_object *object; /* loaded when the first Python process is seen */
	int program, processes, rings; /* descriptors, which are the object's */
	const char *lack; /* why it cannot be loaded, or NULL */
};

struct sampler_ring {
	int fd; /* -1 while its CPU is offline */
	struct perf_event_mmap_page *page;
	const char *data;
	uint64_t size, tail;
	struct queued_record *first, *last; /* these come before what is in the ring */
	uint64_t enabled, throttled_at;
	bool was_idle; /* at its latest sample */
	struct sampler_python_ring *python; /* NULL until Python frames are taken on this CPU */
};

struct sampler_process {
	struct sym_space *space;
	uint64_t losses; /* the sampler's, when /proc was last read */
	uint64_t gone_at; /* when we found that it had ended */
	bool suspect; /* it may have ended */
	bool kernel_thread;
	uint32_t tag;
	uint64_t python; /* the address of the interpreter that the BPF program was told of, or 0 */
	char name[16];
};

/* Of one thread, from /proc. */
struct task_stat {
	char name[16];
	pid_t parent;
	bool kernel_thread;
	uint64_t cpu_ticks;
};

/* Where only the user's own threads may be sampled, each needs events of its own. */
struct sampler_own {
	struct map covered; /* by tid */
	struct map refused; /* by tid: its CPU time in clock ticks, when last looked at */
	uint64_t missed; /* the refused threads' ticks times the rate, not yet counted as lost */
	pid_t *listed; /* pairs of pid and tid */
	size_t listed_count, listed_capacity;
	uint64_t listed_at;
	struct pollfd *events;
	size_t event_count, event_capacity;
};

/* The thread that keeps the rings from filling while the sampler's user is busy. */
struct sampler_watcher {
	pthread_t thread;
	pthread_mutex_t lock; /* for the rings' mappings, tails and queues */
	int poll, stop, ready;
	bool running;
	size_t queued_bytes;
};

struct sampler {
	struct sampler_options options;
	struct sampler_scope scope;
	struct perf_event_attr attr;
	struct sym_cache *cache;
	struct sym_kernel *kernel;
	pid_t self;
	bool first_pid_namespace;
	struct sampler_watcher watcher;

	struct sampler_ring *rings;
	unsigned int cpus;
	struct heap unread; /* the rings with records, by the time of the next */
	uint64_t round_time, read_to, chores_at;
	int64_t wall_offset;

	struct map processes; /* by pid */
	struct map threads; /* by tid: the names of those that were sampled, or that took a name */
	struct sampler_python python;
	size_t tagged;
	uint64_t lost;
	uint64_t losses; /* how often records of mappings may have been missed */
	struct sampler_own own;

	struct sample sample;
	uint64_t record[65536 / 8]; /* the one that is being decoded */
};

/* events.c */
int sampler_event_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
int sampler_choose_event(struct sampler *sampler);
/* The size of each ring: for a second of samples, as far as memory allows. */
uint64_t sampler_ring_bytes(uint64_t per_second, unsigned int cpus, uint64_t lockable);
int sampler_ring_open(struct sampler *sampler, unsigned int cpu);
void sampler_ring_close(struct sampler_ring *ring);
void sampler_check_cpus(struct sampler *sampler);

/* rings.c */
int sampler_watcher_start(struct sampler *sampler);
void sampler_watcher_end(struct sampler *sampler);
/* The time of the ring's next record, or UINT64_MAX if it has none. */
uint64_t sampler_ring_peek(struct sampler *sampler, const struct sampler_ring *ring);
/* Moves that record to @sampler->record. */
void sampler_ring_take(struct sampler *sampler, struct sampler_ring *ring);

/* decode.c */
/* Returns whether the record was a sample, which is then in @sampler->sample. */
bool sampler_decode(struct sampler *sampler, unsigned int cpu,
		    const struct perf_event_header *record);
uint64_t sampler_register_mask(void);

/* processes.c */
/* Reads /proc if the process is new to us or we have missed records. NULL for pid 0. */
struct sampler_process *sampler_process(struct sampler *sampler, pid_t pid);
void sampler_fork(struct sampler *sampler, pid_t parent, pid_t child);
/* False if there is no such task. */
bool sampler_read_stat(pid_t id, struct task_stat *stat);
void sampler_missed_records(struct sampler *sampler);
void sampler_sweep(struct sampler *sampler);
void sampler_free_processes(struct sampler *sampler);
/* Calls @visit with each number that names an entry of the folder. */
void sampler_each_id(struct sampler *sampler, const char *path, pid_t pid,
		     void (*visit)(struct sampler *sampler, pid_t pid, pid_t id));

/* threads.c */
const char *sampler_thread_name(struct sampler *sampler, pid_t tid);
void sampler_name_thread(struct sampler *sampler, pid_t tid, const char *name);
void sampler_fork_thread(struct sampler *sampler, pid_t parent, pid_t tid);
void sampler_end_thread(struct sampler *sampler, pid_t tid);
void sampler_sweep_threads(struct sampler *sampler);

/* python.c */
/* Call it when the process's mappings may have changed. */
void sampler_python_update(struct sampler *sampler, pid_t pid, struct sampler_process *process);
void sampler_python_forget(struct sampler *sampler, pid_t pid, struct sampler_process *process);
void sampler_python_attach(struct sampler *sampler, unsigned int cpu);
void sampler_python_detach(struct sampler_ring *ring);
void sampler_python_close(struct sampler *sampler);
/* Keeps the frames in a record of the BPF program. */
void sampler_python_keep(struct sampler_ring *ring, const struct sample_record *record);
/* Gives @thread the frames that came for this sample, or else the reason why none did. */
void sampler_python_take(struct sampler *sampler, struct sampler_ring *ring,
			 const struct sample_record *record, struct sym_thread *thread);

/* @word is the first after a sample's time: a small count, unless the record is the BPF program's. */
static inline bool sampler_is_python_record(const struct sampler *sampler, uint64_t word)
{
	return sampler->options.stack_bytes && word >> 32 == PYTHON_SAMPLE_MARK;
}

/* own.c */
void sampler_own_list(struct sampler *sampler);
void sampler_own_attach(struct sampler *sampler);
void sampler_own_cover(struct sampler *sampler, pid_t pid, pid_t tid);
void sampler_own_count_missed(struct sampler *sampler);
void sampler_own_free(struct sampler_own *own);

#endif
