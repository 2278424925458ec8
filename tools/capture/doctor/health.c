// SPDX-License-Identifier: MIT
/* The health checks of what needs no module: sampling, symbols, BPF and uprobes. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "capture/doctor/diagnose.h"
#include "capture/doctor/health.h"
#include "trace/trace.h"
#include "util/out.h"

void health_report(const struct health *health, const char *check, enum health_state state,
		   const char *remedy, const char *detail, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, detail);
	vsnprintf(text, sizeof(text), detail, arguments);
	va_end(arguments);
	health->report(&(struct health_finding){ check, state, text, remedy, NULL },
		       health->context);
}

/* Gives 0 or an errno. The counter is never started. */
static int try_counter(bool cycles, bool machine)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000,
		.disabled = 1,
		.exclude_kernel = !machine,
		.exclude_hv = !machine,
	};
	const int fd = syscall(SYS_perf_event_open, &attr, machine ? -1 : 0,
			       machine ? sched_getcpu() : -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static void check_sampling(const struct health *health)
{
	const char *remedy = geteuid() ? "run as root, or 'sysctl kernel.perf_event_paranoid=0'" :
					 "allow perf_event_open in this container or service";
	const int error = try_counter(false, true);
	char level[16];

	read_setting("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level));
	if (!error)
		health_report(health, "profiler", HEALTH_OK, NULL,
			      "can sample the whole machine, on %s",
			      try_counter(true, true) ? "the CPU clock (no cycle counter here)" :
							"cycles");
	else if (!try_counter(false, false))
		health_report(
			health, "profiler", HEALTH_LIMITED, remedy,
			"can sample only your own programs (kernel.perf_event_paranoid is %s)",
			level);
	else if (error == EACCES || error == EPERM)
		health_report(health, "profiler", HEALTH_LIMITED, remedy,
			      "no right to sample (kernel.perf_event_paranoid is %s)", level);
	else
		health_report(health, "profiler", HEALTH_LIMITED,
			      "use a kernel with CONFIG_PERF_EVENTS", "perf_event_open: %s",
			      strerror(error));
}

static void check_symbols(const struct health *health)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	unsigned long long address = 0;
	char type = 0;

	/* Per-CPU variables come first, and their offsets are no secret. */
	while (symbols && fscanf(symbols, "%llx %c%*[^\n]", &address, &type) == 2)
		if (type == 'T' || type == 't')
			break;
	if (address)
		health_report(health, "symbols", HEALTH_OK, NULL,
			      "kernel functions have names in profiles");
	else
		health_report(
			health, "symbols", HEALTH_LIMITED,
			"run as root, with kernel.kptr_restrict below 2",
			"/proc/kallsyms shows no addresses: kernel functions have no names in profiles");
	if (symbols)
		fclose(symbols);
}

/* Gives a descriptor, or a negative errno. */
static int load_empty_program(enum bpf_prog_type type)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						   { .code = BPF_JMP | BPF_EXIT } };

	return bpf_prog_load(type, "etap_doctor", "Dual MIT/GPL", nothing, 2, NULL);
}

static void check_bpf(const struct health *health)
{
	const int fd = load_empty_program(BPF_PROG_TYPE_KPROBE);

	if (fd == -EPERM || fd == -EACCES)
		health_report(
			health, "bpf", HEALTH_LIMITED,
			geteuid() ? "run those as root" :
				    "allow bpf() in this container or lockdown mode",
			"no right to load programs: 'etap hook', --uprobe and --usdt will not work");
	else if (fd < 0)
		health_report(health, "bpf", HEALTH_LIMITED, "use a kernel with CONFIG_BPF_EVENTS",
			      "bpf: %s: 'etap hook', --uprobe and --usdt will not work",
			      strerror(-fd));
	else if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		health_report(
			health, "bpf", HEALTH_LIMITED, "use a kernel with CONFIG_UPROBE_EVENTS",
			"programs load, but there are no uprobes: --uprobe and --usdt will not work");
	else
		health_report(health, "bpf", HEALTH_OK, NULL,
			      "programs load, and there are uprobes");
	if (fd >= 0)
		close(fd);
}

/* A trace without the module has only the events that BPF hooks make, beside etap.lost. */
static void check_rare_events(const struct health *health)
{
	static const char *const remedies[] = {
		[TRACE_NO_HOOK] = "report this kernel's version",
		[TRACE_NEEDS_ROOT] = "record as root to have them",
		[TRACE_NO_BTF] = "use a kernel with CONFIG_DEBUG_INFO_BTF",
		[TRACE_REFUSED] =
			"allow bpf() in this container or lockdown mode; ETAP_BPF_LOG=1 says more",
	};
	const struct trace_event *missing = NULL;
	struct trace *trace;
	struct out names;

	if (trace_open_live(&trace, TRACE_LIVE_NO_MODULE))
		return;
	if (health->attach)
		trace_enable(trace, "*");
	out_memory(&names);
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (!event->unavailable)
			continue;
		out_printf(&names, " %s", event->name);
		missing = event;
	}
	if (missing)
		health_report(health, "causes", HEALTH_LIMITED, remedies[missing->obstacle],
			      "'etap why' goes without these events (%s):%s",
			      trace_obstacle_text(missing), out_string(&names));
	else
		health_report(health, "causes", HEALTH_OK, NULL, "the BPF hooks for rare causes %s",
			      health->attach ? "attach" :
					       "have the rights and the BTF that they need");
	out_close(&names);
	trace_close(trace);
}

/* Python's frames are taken by a BPF program. Java's need only the right to read the JVM's memory. */
static void check_runtimes(const struct health *health)
{
	const int fd = load_empty_program(BPF_PROG_TYPE_PERF_EVENT);
	char scope[16];

	read_setting("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof(scope));
	if (fd < 0)
		health_report(health, "runtimes", HEALTH_LIMITED,
			      geteuid() ? "profile as root" :
					  "allow bpf() in this container or lockdown mode",
			      "profiles have no Python frames%s",
			      geteuid() && strtol(scope, NULL, 10) ?
				      ", and Java's at most for a JVM that etap starts" :
				      "");
	else if (access("/sys/kernel/btf/vmlinux", F_OK))
		health_report(health, "runtimes", HEALTH_LIMITED,
			      "use a kernel with CONFIG_DEBUG_INFO_BTF",
			      "profiles have no Python frames");
	else
		health_report(health, "runtimes", HEALTH_OK, NULL,
			      "profiles have the frames of Python, Java and Go, with no flag");
	if (fd >= 0)
		close(fd);
}

void health_check_system(const struct health *health)
{
	check_sampling(health);
	check_symbols(health);
	check_bpf(health);
	check_rare_events(health);
	check_runtimes(health);
}
