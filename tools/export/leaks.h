/* SPDX-License-Identifier: MIT */
/* Draws a report of memory as a flame graph. */
#ifndef ETAP_EXPORT_LEAKS_H
#define ETAP_EXPORT_LEAKS_H

#include "capture/source/source.h"
#include "print/leaks/leaks.h"

/* A whole page, whose widths are the bytes that the view ranks by. */
void leaks_flame_page(struct out *out, const struct leak_report *report,
		      const struct leak_view *view, const struct source *source);

#endif
