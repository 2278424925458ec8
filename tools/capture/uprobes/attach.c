// SPDX-License-Identifier: MIT
/* Loads the BPF programs, attaches them to the probes, and feeds their hits to a trace. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/cli.h"
#include "capture/uprobes/probe.h"
#include "trace/clock.h"
#include "probes_object.h"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"probes_object: .incbin \"" PROBES_OBJECT "\"\n"
	"probes_object_end:\n"
	".popsection");
extern const char probes_object[], probes_object_end[];

struct attachment {
	struct bpf_object *object;
	struct bpf_link **links;
	size_t nr_links, capacity;
	struct ring_buffer *ring;
	struct probe_events *events;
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
	const int error = probe_events_push(attachment->events, data, size);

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
	probe_events_forget(attachment->events);
	return trace_push_lost(trace, since, attachment->last_round, 0, lost);
}

static void detach(void *context)
{
	struct attachment *attachment = context;

	for (size_t i = 0; i < attachment->nr_links; i++)
		bpf_link__destroy(attachment->links[i]);
	ring_buffer__free(attachment->ring);
	bpf_object__close(attachment->object);
	probe_events_free(attachment->events);
	free(attachment->links);
	free(attachment);
}

static int fill_maps(struct attachment *attachment, const struct probes *probes)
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
	for (; !error && key < 2 * probes->count; key++)
		error = bpf_map_update_elem(plans, &key, &probes->all[key / 2].plans[key % 2],
					    BPF_ANY);
	return error;
}

static struct bpf_program *program_for(const struct attachment *attachment, bool usdt)
{
	return bpf_object__find_program_by_name(attachment->object,
						usdt ? "on_usdt" : "on_function");
}

static int load(struct attachment *attachment, const struct probes *probes)
{
	struct bpf_program *program;
	int error;

	attachment->object =
		bpf_object__open_mem(probes_object, probes_object_end - probes_object, NULL);
	if (!attachment->object)
		return -errno;
	bpf_object__for_each_program(program, attachment->object) {
		bpf_program__set_flags(program, BPF_F_SLEEPABLE);
		bpf_program__set_autoload(program, false);
	}
	for (size_t i = 0; i < probes->count; i++)
		bpf_program__set_autoload(program_for(attachment, probes->all[i].usdt), true);
	error = bpf_object__load(attachment->object) ?: fill_maps(attachment, probes);
	if (error)
		return error;
	attachment->ring =
		ring_buffer__new(bpf_object__find_map_fd_by_name(attachment->object, "hits"),
				 on_hit, attachment, NULL);
	return attachment->ring ? 0 : -errno;
}

static int keep(struct attachment *attachment, const struct probe *probe, struct bpf_link *link)
{
	if (!link)
		return explain("attach to ", probe->name, errno);
	GROW(attachment->links, attachment->capacity, attachment->nr_links + 1);
	attachment->links[attachment->nr_links++] = link;
	return 0;
}

static int attach(struct attachment *attachment, const struct probe *probe, unsigned int plan)
{
	struct bpf_program *program = program_for(attachment, probe->usdt);
	LIBBPF_OPTS(bpf_usdt_opts, usdt, .usdt_cookie = plan);
	int status = 0;

	complaint[0] = '\0';
	if (probe->usdt)
		return keep(attachment, probe,
			    bpf_program__attach_usdt(program, -1, probe->path, probe->provider,
						     probe->name, &usdt));
	for (unsigned int i = 0; i < probe->nr_offsets; i++) {
		for (unsigned int back = 0; !status && back <= probe->returns; back++) {
			LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = plan + back,
				    .retprobe = back);

			status = keep(attachment, probe,
				      bpf_program__attach_uprobe_opts(program, -1, probe->path,
								      probe->offsets[i], &options));
		}
	}
	return status;
}

int probes_start(const struct probes *probes, struct trace *trace)
{
	struct trace_feed feed = { -1, drain, detach, NULL };
	struct attachment *attachment;
	int error, status;

	if (!probes->count)
		return 0;
	libbpf_set_print(keep_complaint);
	feed.context = attachment = xcalloc(1, sizeof(*attachment));
	error = load(attachment, probes);
	if (error)
		status = explain("load the BPF program", "", -error);
	else
		status = !(attachment->events = probe_events_new(probes, trace));
	attachment->last_round = monotonic_ns();
	for (size_t i = 0; !status && i < probes->count; i++)
		status = attach(attachment, &probes->all[i], 2 * i);
	if (!status) {
		feed.fd = bpf_object__find_map_fd_by_name(attachment->object, "hits");
		error = trace_add_feed(trace, &feed);
		status = error < 0 ? explain("read the probes", "", -error) : 0;
	}
	if (status)
		detach(attachment);
	return status;
}
