// SPDX-License-Identifier: MIT
/*
 * Prints the mean and the worst nanoseconds of one probe, loop included.
 * Build: -letap
 */

#include <etap.h>
#include <mach/etap.h>

#include "probe_loop.h"

PROBE_LOOP(empty, (void)0)
PROBE_LOOP(event, ETAP_EVENT("bench", ETAP_U64("a", i), ETAP_U64("b", count)))
PROBE_LOOP(classic, etap_probe(1, 16, "sixteen bytes..."))
PROBE_LOOP(span, ETAP_SCOPE("bench_span"))

int main(int argc, char **argv)
{
	static const struct probe_loop loops[] = { { "empty", empty },
						   { "event", event },
						   { "classic", classic },
						   { "span", span },
						   { 0 } };

	return probe_loop_main(argc, argv, loops);
}
