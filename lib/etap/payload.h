/* SPDX-License-Identifier: MIT */
/* Lays a site's fields out as a record's payload. They follow head words that are the caller's. */
#ifndef LIBETAP_PAYLOAD_H
#define LIBETAP_PAYLOAD_H

#include <string.h>

#include "site.h"

/* How much of each field's data goes into the record. */
struct plan {
	uint32_t words;
	uint16_t lengths[ETAP_MAX_FIELDS];
};

static inline bool is_slice(const struct etap_site *site, unsigned int field)
{
	return site->fields[field].type >= ETAP_ARG_STR;
}

static inline size_t wanted_length(unsigned int type, const struct etap_arg *arg)
{
	/* One byte past the most that fits is enough to know that it was cut. */
	const size_t size = arg->size > ETAP_MAX_PAYLOAD ? ETAP_MAX_PAYLOAD + 1 : (size_t)arg->size;

	if (!arg->value)
		return 0;
	return type == ETAP_ARG_STR ? strnlen((const char *)(uintptr_t)arg->value, size) : size;
}

/* Cuts the longest slices to an equal length, at which they all fit in room words. */
static __attribute__((unused)) void share_out(const struct etap_site *site, struct plan *plan,
					      uint32_t room)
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
	plan->words = ETAP_MAX_PAYLOAD / 8 - room + total;
}

static inline void make_plan(const struct etap_site *site, const struct etap_arg *args,
			     uint32_t head, struct plan *plan)
{
	plan->words = head + site->nfields;
	for (unsigned int i = 0; i < site->nfields; i++) {
		plan->lengths[i] = 0;
		if (is_slice(site, i)) {
			plan->lengths[i] = (uint16_t)wanted_length(site->fields[i].type, &args[i]);
			plan->words += (plan->lengths[i] + 7U) / 8;
		}
	}
	if (unlikely(plan->words > ETAP_MAX_PAYLOAD / 8))
		share_out(site, plan, ETAP_MAX_PAYLOAD / 8 - head - site->nfields);
}

static inline void fill(uint64_t *payload, const struct etap_site *site,
			const struct etap_arg *args, uint32_t head, const struct plan *plan)
{
	uint32_t next = head + site->nfields;

	for (unsigned int i = 0; i < site->nfields; i++) {
		const uint32_t length = plan->lengths[i] & (ETAP_SLICE_CUT - 1);
		const uint32_t words = (length + 7) / 8;

		if (!is_slice(site, i)) {
			payload[head + i] = args[i].value;
			continue;
		}
		/* A struct etap_slice. */
		payload[head + i] = next * 8 | (uint32_t)plan->lengths[i] << 16;
		if (!length || !args[i].value)
			continue;
		payload[next + words - 1] = 0;
		memcpy(payload + next, (const void *)(uintptr_t)args[i].value, length);
		next += words;
	}
}

#endif
