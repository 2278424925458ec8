// SPDX-License-Identifier: MIT
/*
 * The same loop as probe_cost, around an LTTng-UST tracepoint.
 * Build: -Itests -llttng-ust -llttng-ust-common -ldl
 */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_bench.h"
#include "probe_loop.h"

PROBE_LOOP(event, lttng_ust_tracepoint(bench, event, i, count))

int main(int argc, char **argv)
{
	static const struct probe_loop loops[] = { { "event", event }, { 0 } };

	return probe_loop_main(argc, argv, loops);
}
