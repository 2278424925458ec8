// SPDX-License-Identifier: MIT
/* The health check that says which producer traces, and whether BPF can stand in for the module. */
#include <errno.h>
#include <unistd.h>

#include "capture/doctor/health.h"
#include "capture/source/producer.h"
#include "capture/source/source.h"
#include "util/out.h"

#define CHECK "producer"
#define ONLY_THE_MODULE \
	"only the module has app probes, vouchers, Mach's calls, 'etap hook' and 'etap leaks'"

/* What there is to do about an @error of opening BPF, and in @cause what is wrong. */
static const char *diagnose_bpf(int error, const char **cause)
{
	*cause = error == -ENOSYS	      ? "needs a kernel with BTF" :
		 error == -EPERM && geteuid() ? "needs root, or CAP_BPF and CAP_PERFMON" :
						"is refused by the kernel";
	return error == -ENOSYS ?
		       "use a kernel with CONFIG_DEBUG_INFO_BTF, or the module" :
	       error == -EPERM && geteuid() ?
		       "run as root" :
		       "allow bpf() in this container or lockdown mode; ETAP_BPF_LOG=1 says more";
}

/* Lists the default events that have a program, and yet cannot be had. */
static void list_failures(struct trace *trace, struct out *names)
{
	for (size_t i = 0; source_default_patterns[i]; i++)
		trace_expect(trace, source_default_patterns[i]);
	for (size_t i = 0; source_default_patterns[i]; i++)
		trace_enable(trace, source_default_patterns[i]);
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (event->on && event->unavailable && event->obstacle != TRACE_NEEDS_MODULE)
			out_printf(names, " %s", event->name);
	}
}

/* Returns 0 or a negative errno. */
static int try_bpf(struct out *failures, bool attach)
{
	const enum producer asked_for = producer_asked_for();
	struct trace *trace;
	int error;

	producer_choose(producer_name(PRODUCER_BPF));
	error = trace_open_live_sized(&trace, 0, ETAP_MIN_BUFFER_SIZE);
	producer_choose(producer_name(asked_for));
	if (error)
		return error;
	if (attach)
		list_failures(trace, failures);
	trace_close(trace);
	return 0;
}

static void report_bpf(const struct health *health)
{
	const char *cause, *remedy;
	struct out failures;
	int error;

	out_memory(&failures);
	error = try_bpf(&failures, health->attach);
	remedy = diagnose_bpf(error, &cause);
	if (error)
		health_report(health, CHECK, HEALTH_FAILED, remedy, "tracing with BPF %s", cause);
	else if (out_size(&failures))
		health_report(health, CHECK, HEALTH_LIMITED,
			      "report this kernel's version; ETAP_BPF_LOG=1 says more",
			      "BPF traces, but without:%s", out_string(&failures));
	else
		health_report(health, CHECK, HEALTH_OK, NULL, "BPF traces; " ONLY_THE_MODULE);
	out_close(&failures);
}

void health_check_producer(const struct health *health)
{
	const bool is_loaded = !access("/sys/module/etap", F_OK);

	if (producer_is_bpf() || (producer_asked_for() == PRODUCER_AUTO && !is_loaded))
		report_bpf(health);
	else
		health_report(health, CHECK, HEALTH_OK, NULL,
			      "the module%s; --producer bpf goes without it, with root and BTF",
			      is_loaded ? " traces" : " was asked for");
}
