// SPDX-License-Identifier: MIT
/* Records named events and counters. */
#include "payload.h"

static __attribute__((noinline)) void emit_by_ioctl(uint16_t event, const struct etap_site *site,
						    const struct etap_arg *args,
						    const struct plan *plan)
{
	uint64_t payload[plan->words + 1];

	payload[0] = 0;
	fill(payload, site, args, 0, plan);
	etap_device_probe(event, payload, plan->words * 8);
}

void etap_site_emit(struct etap_site *site, const struct etap_arg *args)
{
	const uint16_t event = etap_site_event(site);
	struct etap_claim claim;
	struct plan plan;

	if (!event || etap_site_is_span(site))
		return;
	make_plan(site, args, 0, &plan);
	if (etap_claim(&claim, event, plan.words)) {
		fill(claim.payload, site, args, 0, &plan);
		etap_publish(&claim);
	} else {
		emit_by_ioctl(event, site, args, &plan);
	}
}

static __attribute__((noinline)) void emit_numbers(struct etap_site *site, uint64_t a, uint64_t b,
						   uint64_t c, uint64_t d)
{
	const uint16_t event = etap_site_event(site);
	const uint64_t values[] = { a, b, c, d };
	struct etap_claim claim;

	if (!event || etap_site_is_span(site) || site->nfields > 4)
		return;
	if (!etap_claim_slow(&claim, site->bound[SITE_HEADER])) {
		etap_device_probe(event, values, site->nfields * 8U);
		return;
	}
	for (unsigned int i = 0; i < site->nfields; i++)
		claim.payload[i] = values[i];
	etap_publish(&claim);
}

/*
 * These two store every argument, whatever the site's count. What lies past the record is not
 * published, and the page's limit leaves room for it.
 */
_Static_assert(ETAP_STAGE_DATA_SIZE - ETAP_STAGE_LIMIT >= 4 * 8, "a site may have no fields");

void etap_site_emit2(struct etap_site *site, uint64_t a, uint64_t b)
{
	struct etap_claim claim;

	if (unlikely(
		    !etap_claim_fast(&claim, &site->bound[SITE_HEADER], &site->bound[SITE_SIZE]))) {
		emit_numbers(site, a, b, 0, 0);
		return;
	}
	claim.payload[0] = a;
	claim.payload[1] = b;
	etap_stamp_claim(&claim);
	etap_publish(&claim);
}

void etap_site_emit4(struct etap_site *site, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	struct etap_claim claim;

	if (unlikely(
		    !etap_claim_fast(&claim, &site->bound[SITE_HEADER], &site->bound[SITE_SIZE]))) {
		emit_numbers(site, a, b, c, d);
		return;
	}
	claim.payload[0] = a;
	claim.payload[1] = b;
	claim.payload[2] = c;
	claim.payload[3] = d;
	etap_stamp_claim(&claim);
	etap_publish(&claim);
}
