// SPDX-License-Identifier: MIT
/* Records named events and counters. */
#include <string.h>

#include <etap/tables.h>

#include "site.h"

/* How much of each field's data goes into the record. */
struct plan {
	uint32_t words;
	uint16_t lengths[ETAP_MAX_FIELDS];
};

static bool is_slice(const struct etap_site *site, unsigned int field)
{
	return site->fields[field].type >= ETAP_ARG_STR;
}

static size_t wanted_length(unsigned int type, const struct etap_arg *arg)
{
	/* One byte past the most that fits is enough to know that it was cut. */
	const size_t size = arg->size > ETAP_MAX_PAYLOAD ? ETAP_MAX_PAYLOAD + 1 : (size_t)arg->size;

	if (!arg->value)
		return 0;
	return type == ETAP_ARG_STR ? strnlen((const char *)(uintptr_t)arg->value, size) : size;
}

/* Cuts the longest slices to an equal length, at which they all fit in room words. */
static void share_out(const struct etap_site *site, struct plan *plan, uint32_t room)
{
	uint32_t most = room;
	uint32_t total;

	for (;; most -= (total - room + site->nfields - 1) / site->nfields) {
		total = 0;
		for (unsigned int i = 0; i < site->nfields; i++) {
			const uint32_t words = (plan->lengths[i] + 7U) / 8;

			total += words < most ? words : most;
		}
		if (total <= room)
			break;
	}
	for (unsigned int i = 0; i < site->nfields; i++)
		if (plan->lengths[i] > most * 8)
			plan->lengths[i] = (uint16_t)(most * 8 | ETAP_SLICE_CUT);
	plan->words = site->nfields + total;
}

static void make_plan(const struct etap_site *site, const struct etap_arg *args, struct plan *plan)
{
	plan->words = site->nfields;
	for (unsigned int i = 0; i < site->nfields; i++) {
		plan->lengths[i] = 0;
		if (is_slice(site, i)) {
			plan->lengths[i] = (uint16_t)wanted_length(site->fields[i].type, &args[i]);
			plan->words += (plan->lengths[i] + 7U) / 8;
		}
	}
	if (unlikely(plan->words > ETAP_MAX_PAYLOAD / 8))
		share_out(site, plan, ETAP_MAX_PAYLOAD / 8 - site->nfields);
}

static void fill(uint64_t *payload, const struct etap_site *site, const struct etap_arg *args,
		 const struct plan *plan)
{
	uint32_t next = site->nfields;

	for (unsigned int i = 0; i < site->nfields; i++) {
		const uint32_t length = plan->lengths[i] & (ETAP_SLICE_CUT - 1);
		const uint32_t words = (length + 7) / 8;

		if (!is_slice(site, i)) {
			payload[i] = args[i].value;
			continue;
		}
		payload[i] = next * 8 | (uint32_t)plan->lengths[i] << 16; /* a struct etap_slice */
		if (!length || !args[i].value)
			continue;
		payload[next + words - 1] = 0;
		memcpy(payload + next, (const void *)(uintptr_t)args[i].value, length);
		next += words;
	}
}

static __attribute__((noinline)) void emit_by_ioctl(uint16_t event, const struct etap_site *site,
						    const struct etap_arg *args,
						    const struct plan *plan)
{
	uint64_t payload[plan->words + 1];

	payload[0] = 0;
	fill(payload, site, args, plan);
	etap_device_probe(event, payload, plan->words * 8);
}

void etap_site_emit(struct etap_site *site, const struct etap_arg *args)
{
	const uint16_t event = etap_site_event(site);
	struct etap_claim claim;
	struct plan plan;

	if (!event || site->kind == ETAP_SITE_SPAN)
		return;
	make_plan(site, args, &plan);
	if (etap_claim(&claim, event, plan.words)) {
		fill(claim.payload, site, args, &plan);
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

	if (!event || site->kind == ETAP_SITE_SPAN || site->nfields > 4)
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
