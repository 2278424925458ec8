/* SPDX-License-Identifier: MIT */
/* Puts into words what part of its input a page shows. */
#ifndef ETAP_EXPORT_FILTERS_H
#define ETAP_EXPORT_FILTERS_H

#include "capture/source/source.h"
#include "util/out.h"

/* Adds "NAME VALUE" to the list in @words, an out_memory(), unless @value is NULL. */
void filters_add(struct out *words, const char *name, const char *value);
/* Adds the options of @source that choose times and threads. */
void filters_add_source(struct out *words, const struct source *source);
/* Closes @words. Gives "Only WORDS: TEXT", or without any the text alone, for free(). */
char *filters_lead(struct out *words, const char *text);

#endif
