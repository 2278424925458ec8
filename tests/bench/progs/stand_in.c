// SPDX-License-Identifier: MIT
/*
 * Times libetap's real probe code on the host, where there is no module: the thread is given a page
 * of plain memory, which this program empties. So it shows the library's half of an event alone.
 */
#include <etap.h>
#include <sys/rseq.h>

#include "probe_loop.h"

/* By its path, as "etap/site.h" finds the public header first. */
#include "../../../lib/etap/site.h"

#define PER_PAGE (ETAP_STAGE_LIMIT / 32)

static struct etap_stage page = { .limit = ETAP_STAGE_LIMIT, .id = 1 };
static struct etap_site site = ETAP_SITE_INIT(ETAP_SITE_EVENT, "user", "bench", NULL, 2);

static void events(uint64_t count)
{
	for (; count >= PER_PAGE; count -= PER_PAGE) {
		page.length = 0;
		for (uint64_t i = 0; i < PER_PAGE; i++)
			if (ETAP_SITE_ON(&site))
				etap_site_emit2(&site, i, count);
		if (page.length != PER_PAGE * 32)
			abort();
	}
}

PROBE_LOOP(counter_reads, etap_stamp((struct etap_raw *)page.data))

int main(int argc, char **argv)
{
	static const struct probe_loop loops[] = { { "event", events },
						   { "counter", counter_reads },
						   { 0 } };

	etap_stage = &page;
	etap_cpu_offset = __rseq_offset + (ptrdiff_t)offsetof(struct rseq, cpu_id);
	site.bound[SITE_HEADER] = ETAP_HEADER(1025, 2);
	site.bound[SITE_SIZE] = ETAP_RECORD_SIZE(2);
	return probe_loop_main(argc, argv, loops);
}
