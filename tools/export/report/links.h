/* SPDX-License-Identifier: MIT */
/* The section that a page of several machines has. */
#ifndef ETAP_EXPORT_REPORT_LINKS_H
#define ETAP_EXPORT_REPORT_LINKS_H

#include "analysis/why/machines/machines.h"
#include "util/out.h"

void page_links(struct out *out, const struct machines *machines);

#endif
