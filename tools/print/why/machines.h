/* SPDX-License-Identifier: MIT */
/* Prints what lies between machines that were read together. */
#ifndef ETAP_PRINT_WHY_MACHINES_H
#define ETAP_PRINT_WHY_MACHINES_H

#include "analysis/why/machines/machines.h"
#include "util/out.h"

/* A table of the links, and a line on each of the next two. */
void print_links(struct out *out, const struct machines *machines);
/* "db's clock is 3600 s ahead of web's." for each that is notably off; or nothing. */
void words_clocks(struct out *out, const struct machines *machines);
/* "Record next: 10.0.0.9, …", for the addresses at which no machine was read; or nothing. */
void words_missing(struct out *out, const struct machines *machines);

#endif
