/* SPDX-License-Identifier: MIT */
/* What the library keeps in a site. */
#ifndef LIBETAP_SITE_H
#define LIBETAP_SITE_H

#include <etap/site.h>
#include <etap/tables.h>

#include "stage.h"

/*
 * Indexes of bound[]: the record's header, and its size with no slices. Until the site is bound,
 * the size is too large for any page, which keeps it off the fast path at no cost.
 */
#define SITE_HEADER 0
#define SITE_SIZE 1

ETAP_ALWAYS_INLINE bool etap_site_is_bound(const struct etap_site *site)
{
	return __atomic_load_n(&site->bound[SITE_SIZE], __ATOMIC_ACQUIRE) < ETAP_STAGE_SIZE;
}

ETAP_ALWAYS_INLINE bool etap_site_is_span(const struct etap_site *site)
{
	return site->kind == ETAP_SITE_SPAN || site->kind == ETAP_SITE_SPAN_WITH ||
	       site->kind == ETAP_SITE_HANDLE;
}

/*
 * For the event of a bound ETAP_SITE_SPAN_WITH or ETAP_SITE_HANDLE: the one of that name that has no
 * fields. It stands for the span, whichever fields its begin and its end have. Else 0.
 */
ETAP_HIDDEN extern uint16_t etap_bare_events[ETAP_MAX_EVENTS];

ETAP_ALWAYS_INLINE uint16_t etap_bare_event(uint16_t event)
{
	return __atomic_load_n(&etap_bare_events[event], __ATOMIC_RELAXED);
}

/* The id of the site's event if that is on, else 0. It binds the site if need be. */
ETAP_ALWAYS_INLINE uint16_t etap_site_event(struct etap_site *site)
{
	uint16_t event;

	if (unlikely(!etap_site_is_bound(site)) && etap_site_bind(site))
		return 0;
	event = (uint16_t)site->bound[SITE_HEADER];
	return __atomic_load_n(&etap_statuses[event], __ATOMIC_RELAXED) ? event : 0;
}

#endif
