// SPDX-License-Identifier: MIT
/* Explains what BPF cannot do in the module's place, and why it could not start. */
#include "capture/source/producer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include <etap/ioctl.h>
#include <etap/position.h>

#include "capture/doctor/diagnose.h"
#include "capture/source/source.h"
#include "trace/producers/frequent/frequent.h"
#include "util/cli.h"
#include "util/out.h"

#define MOST_NAMED 6

static bool module_is_loaded(void)
{
	return !access("/sys/module/etap", F_OK);
}

int producer_lacks(const char *what)
{
	struct diagnosis diagnosis;

	if (module_is_loaded())
		return cli_error("%s needs the module, and BPF was asked for in its place", what);
	diagnose_module(&diagnosis, ETAP_CONTROL_DEVICE, ENOENT);
	return cli_error("%s needs the module, but %s; %s", what, diagnosis.cause,
			 diagnosis.remedy);
}

bool producer_describe_bpf(char *text, size_t size, int error)
{
	const char *known = NULL;

	if (!producer_is_bpf()) {
		if (producer_asked_for() != PRODUCER_AUTO || error != -ENOENT || !geteuid() ||
		    module_is_loaded() || access("/sys/kernel/btf/vmlinux", F_OK))
			return false;
		known = "the etap module is not loaded, and tracing with BPF needs root; "
			"run this with sudo";
	} else if (error == -ENOSYS) {
		known = "tracing with BPF needs a kernel with CONFIG_DEBUG_INFO_BTF";
	} else if (error == -EPERM && geteuid()) {
		known = "tracing with BPF needs root, or CAP_BPF and CAP_PERFMON";
	} else if (error == -ENOMEM) {
		known = "there is no memory for BPF's buffers; smaller ones may fit";
	}
	if (known)
		snprintf(text, size, "%s", known);
	else
		snprintf(
			text, size,
			"cannot trace with BPF: %s; allow bpf() in this container or lockdown mode, "
			"or see ETAP_BPF_LOG=1",
			strerror(-error));
	return true;
}

int producer_explain(int error)
{
	char text[256];

	if (producer_is_bpf() && error == -ENODATA)
		return producer_lacks("reading what the buffers already hold");
	if (producer_describe_bpf(text, sizeof(text), error))
		return cli_error("%s", text);
	return source_explain_module(error);
}

void producer_note_left_out(const struct trace *trace)
{
	const struct trace_event *sends = trace_event(trace, ETAP_EV_POSITION_SEND);
	unsigned int count = sends && sends->on && trace_frequent(trace);
	struct out names;

	out_memory(&names);
	if (count)
		out_str(&names, "receives of signals, message queues");
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (!event->on || !event->unavailable || event->obstacle != TRACE_NEEDS_MODULE)
			continue;
		if (count++ < MOST_NAMED)
			out_printf(&names, "%s%s", count > 1 ? ", " : "",
				   event->id == ETAP_EV_USER_PROBE ? "app probes" : event->name);
	}
	if (count > MOST_NAMED)
		out_printf(&names, " and %u more", count - MOST_NAMED);
	if (count)
		cli_note("tracing with BPF; only the module has %s", out_string(&names));
	out_close(&names);
}
