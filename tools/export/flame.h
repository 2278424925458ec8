/* SPDX-License-Identifier: MIT */
/* Writes a profile as a flame graph, as folded stacks, or for pprof. */
#ifndef ETAP_EXPORT_FLAME_H
#define ETAP_EXPORT_FLAME_H

#include "util/out.h"
#include "profile/profile.h"

/* HTML for a page's body, with its own style and script, all under the class "flame". */
void flame_fragment(struct out *out, const struct profile *profile);
/* A whole page, which loads nothing else. */
void flame_page(struct out *out, const struct profile *profile, const char *title,
		const char *subtitle);
/* A page of two profiles in one graph, coloured by how each call's share has changed. */
void flame_page_of_changes(struct out *out, const struct profile profiles[2], const char *title,
			   const char *subtitle);
void folded_write(struct out *out, const struct profile *profile);
/* Each line has a count for each profile. */
void folded_write_changes(struct out *out, const struct profile profiles[2]);
void pprof_write(struct out *out, const struct profile *profile);

#endif
