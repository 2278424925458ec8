// SPDX-License-Identifier: MIT
/*
 * Prints the mean and the worst nanoseconds of one span with a field, a handle or a name made at run time.
 * Build: -letap
 */
#include <etap.h>

#include "probe_loop.h"

static inline void with_handle(uint64_t id)
{
	etap_handle_t span;

	ETAP_START(span, "bench_handle", ETAP_U64("id", id));
	ETAP_FINISH(span);
}

PROBE_LOOP(field, ETAP_SCOPE("bench_field", ETAP_U64("id", i)))
PROBE_LOOP(handle, with_handle(i))
PROBE_LOOP(named, ETAP_NAMED_EVENT("bench_named", ETAP_U64("id", i)))

int main(int argc, char **argv)
{
	static const struct probe_loop loops[] = {
		{ "field", field }, { "handle", handle }, { "named", named }, { 0 }
	};

	return probe_loop_main(argc, argv, loops);
}
