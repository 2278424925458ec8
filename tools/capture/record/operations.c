// SPDX-License-Identifier: MIT
/* Adds operations to a recording. Only with --tls is it an error that there can be none. */
#include "capture/record/operations.h"

#include <errno.h>

#include "util/cli.h"

bool record_wants_operations(const struct recorder *recorder)
{
	static const struct etap_event_def requests = { .subsystem = "operation",
							.name = "request" };
	const struct source *source = &recorder->source;
	bool has_usual_events = !source->nr_patterns;

	for (unsigned int i = 0; i < source->nr_patterns; i++)
		has_usual_events |= source_is_default(source->patterns[i]);
	return has_usual_events && !source->no_operations &&
	       !(source->live & TRACE_LIVE_SNAPSHOT) && !source_excludes(source, &requests);
}

int record_operations_prepare(struct recorder *recorder)
{
	const struct source *source = &recorder->source;
	const struct operations_options options = {
		.ring_bytes = source->buffer_size,
		.ends_apart = source_selects_tasks(source) || source->command_only,
		.tls = recorder->tls_library,
	};

	if (!record_wants_operations(recorder))
		return 0;
	errno = -operations_open(&recorder->operations, &options);
	if (!errno)
		return options.tls ?
			       operations_probe_tls(recorder->operations, recorder->tls_library) :
			       0;
	if (options.tls && errno == EPERM)
		return cli_error("--tls needs root");
	if (options.tls)
		return cli_error("--tls: cannot read operations: %m");
	/* The BPF hooks have the same needs, and their warning says what is missing. */
	if (errno != EPERM && errno != EOPNOTSUPP)
		cli_warn("requests will have no operation: %m; ETAP_BPF_LOG=1 says more");
	return 0;
}

int record_operations_start(struct recorder *recorder)
{
	struct trace *trace = recorder->source.trace;

	/* Without a producer of messages, there are none that they could belong to. */
	if (!recorder->operations || !trace_sees_threads(trace))
		return 0;
	errno = -operations_follow(recorder->operations, trace);
	return errno ? cli_error("cannot record operations: %m") : 0;
}
