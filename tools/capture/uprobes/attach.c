// SPDX-License-Identifier: MIT
/* Loads the BPF program, attaches it to the probes' sites, and feeds their hits to a trace. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/descriptors.h"
#include "capture/uprobes/hits.h"
#include "trace/clock.h"
#include "trace/producer.h"
#include "probes_object.h"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"probes_object: .incbin \"" PROBES_OBJECT "\"\n"
	"probes_object_end:\n"
	".popsection");
/* Unless they are hidden, arm64 looks both up in its GOT, where local labels share one entry. */
extern __attribute__((visibility("hidden"))) const char probes_object[], probes_object_end[];

/* One site of one probe. Its index is the number of its plan. */
struct breakpoint {
	const struct probe *probe;
	const struct site *site;
	struct bpf_link *link;
};

struct attachment {
	struct bpf_object *object;
	struct breakpoint *breakpoints;
	size_t count, capacity;
	struct ring_buffer *ring;
	struct probe_calls calls;
	int state_fd;
	size_t drained; /* bytes in this round */
	uint64_t lost, last_round;
};

static char complaint[512];

/* libbpf's first complaint is the cause; the later ones only pass it on. */
static __attribute__((format(printf, 2, 0))) int keep_complaint(enum libbpf_print_level level,
								const char *format, va_list list)
{
	if (level == LIBBPF_WARN && !complaint[0]) {
		vsnprintf(complaint, sizeof(complaint), format, list);
		complaint[strcspn(complaint, "\n")] = '\0';
	}
	return 0;
}

static int explain(const char *what, const char *name, int error)
{
	if (error == EPERM || (error == EACCES && geteuid()))
		return cli_error("cannot %s%s: %s; uprobes and USDT need root", what, name,
				 strerror(error));
	return cli_error("cannot %s%s: %s%s%s", what, name, strerror(error),
			 complaint[0] ? "; " : "", complaint);
}

static int on_hit(void *context, void *data, size_t size)
{
	struct attachment *attachment = context;
	const struct probe_hit *raw = data;
	const struct breakpoint *at = &attachment->breakpoints[raw->plan];
	const int error = probe_calls_feed(&attachment->calls,
					   &(struct hit){ raw, size, at->probe, at->site });

	/* Busy programs could keep one round going for ever. The hit in hand is consumed. */
	attachment->drained += size;
	return error ?: attachment->drained > PROBE_RING_SIZE ? -EAGAIN : 0;
}

static int drain(void *context, struct trace *trace)
{
	struct attachment *attachment = context;
	const uint64_t since = attachment->last_round;
	struct probe_state state;
	const __u32 zero = 0;
	uint64_t lost;
	int result;

	attachment->drained = 0;
	result = ring_buffer__consume(attachment->ring);
	if (result < 0 && result != -EAGAIN)
		return result;
	result = bpf_map_lookup_elem(attachment->state_fd, &zero, &state);
	attachment->last_round = monotonic_ns();
	if (result || state.lost == attachment->lost)
		return result;
	lost = state.lost - attachment->lost;
	attachment->lost = state.lost;
	probe_calls_forget(&attachment->calls);
	return trace_push_lost(trace, since, attachment->last_round, TRACE_ANY_CPU, lost);
}

static void finish(void *context, struct trace *trace)
{
	const struct attachment *attachment = context;

	(void)trace;
	probe_calls_explain(&attachment->calls);
}

static void detach(void *context)
{
	struct attachment *attachment = context;

	for (size_t i = 0; i < attachment->count; i++)
		bpf_link__destroy(attachment->breakpoints[i].link);
	ring_buffer__free(attachment->ring);
	bpf_object__close(attachment->object);
	probe_calls_forget(&attachment->calls);
	probe_events_free(attachment->calls.events);
	free(attachment->breakpoints);
	free(attachment);
}

static int fill_maps(struct attachment *attachment)
{
	const int plans = bpf_object__find_map_fd_by_name(attachment->object, "plans");
	struct probe_state state = { .loader = getpid() };
	struct stat space;
	__u32 key = 0;
	int error;

	if (stat("/proc/self/ns/pid", &space))
		return -errno;
	/* As the kernel itself numbers devices. */
	state.ns_device = major(space.st_dev) << 20 | minor(space.st_dev);
	state.ns_inode = space.st_ino;
	attachment->state_fd = bpf_object__find_map_fd_by_name(attachment->object, "state");
	error = bpf_map_update_elem(attachment->state_fd, &key, &state, BPF_ANY);
	for (; !error && key < attachment->count; key++)
		error = bpf_map_update_elem(plans, &key, &attachment->breakpoints[key].site->plan,
					    BPF_ANY);
	return error;
}

static struct bpf_program *program_of(const struct attachment *attachment)
{
	return bpf_object__find_program_by_name(attachment->object, "on_hit");
}

static int load(struct attachment *attachment)
{
	int error;

	attachment->object =
		bpf_object__open_mem(probes_object, probes_object_end - probes_object, NULL);
	if (!attachment->object)
		return -errno;
	bpf_program__set_flags(program_of(attachment), BPF_F_SLEEPABLE);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(attachment->object, "plans"),
				 attachment->count ?: 1);
	error = bpf_object__load(attachment->object) ?: fill_maps(attachment);
	if (error)
		return error;
	attachment->ring =
		ring_buffer__new(bpf_object__find_map_fd_by_name(attachment->object, "hits"),
				 on_hit, attachment, NULL);
	return attachment->ring ? 0 : -errno;
}

static void list_breakpoints(struct attachment *attachment, const struct probes *probes)
{
	for (const struct probe *probe = probes->all; probe < probes->all + probes->count;
	     probe++) {
		GROW(attachment->breakpoints, attachment->capacity,
		     attachment->count + probe->nr_sites);
		/* Calls come last, so that none is seen before its return could be. */
		for (size_t i = probe->nr_sites; i--;)
			attachment->breakpoints[attachment->count++] =
				(struct breakpoint){ probe, &probe->sites[i], NULL };
	}
}

static int attach(struct attachment *attachment, size_t number)
{
	struct breakpoint *breakpoint = &attachment->breakpoints[number];
	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = number,
		    .ref_ctr_offset = breakpoint->site->semaphore);

	complaint[0] = '\0';
	breakpoint->link =
		bpf_program__attach_uprobe_opts(program_of(attachment), -1, breakpoint->probe->path,
						breakpoint->site->offset, &options);
	return breakpoint->link ? 0 : explain("attach to ", breakpoint->probe->name, errno);
}

int probes_start(const struct probes *probes, struct trace *trace)
{
	struct trace_producer producer = { .drain = drain, .finish = finish, .close = detach };
	struct attachment *attachment;
	int error, status;

	if (!probes->count)
		return 0;
	libbpf_set_print(keep_complaint);
	producer.context = attachment = xcalloc(1, sizeof(*attachment));
	attachment->calls.probes = probes;
	list_breakpoints(attachment, probes);
	/* Each breakpoint takes two. */
	allow_all_descriptors();
	error = load(attachment);
	if (error)
		status = explain("load the BPF program", "", -error);
	else
		status = !(attachment->calls.events = probe_events_new(probes, trace));
	attachment->last_round = monotonic_ns();
	for (size_t i = 0; !status && i < attachment->count; i++)
		status = attach(attachment, i);
	if (!status) {
		producer.fd = bpf_object__find_map_fd_by_name(attachment->object, "hits");
		error = trace_add_producer(trace, &producer);
		status = error < 0 ? explain("read the probes", "", -error) : 0;
	}
	if (status)
		detach(attachment);
	return status;
}
