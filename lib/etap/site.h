/* SPDX-License-Identifier: MIT */
/* What the library keeps in a site. */
#ifndef LIBETAP_SITE_H
#define LIBETAP_SITE_H

#include <etap/site.h>

#include "stage.h"

/*
 * Indexes of bound[]: the record's header, and its size with no slices. Until the site is bound,
 * the size is too large for any page, which keeps it off the fast path at no cost.
 */
#define SITE_HEADER 0
#define SITE_SIZE 1

/* The id of the site's event if that is on, else 0. It binds the site if need be. */
ETAP_HIDDEN uint16_t etap_site_event(struct etap_site *site);

#endif
