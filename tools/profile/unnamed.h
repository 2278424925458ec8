/* SPDX-License-Identifier: MIT */
/* The frames of a profile that had no name when it was made. */
#ifndef ETAP_PROFILE_UNNAMED_H
#define ETAP_PROFILE_UNNAMED_H

#include "profile/profile.h"
#include "trace/map.h"

/* The files that were opened to name one profile's bare offsets. Zero it. */
struct offset_namer {
	struct sym_cache *cache;
	struct map images; /* the profile's number -> the image, or NULL if it was not found */
};

/* Returns a frame with the name of the bare offset @frame if that can be found, and else @frame. */
uint32_t offset_namer_name(struct offset_namer *namer, struct profile *profile, uint32_t frame);
void offset_namer_free(struct offset_namer *namer);
/* Names all the bare offsets for which a debug file can be found by now. */
void profile_name_offsets(struct profile *profile);

/* Each returns a text to be freed, or NULL. How to get the names that the samples lack most: */
char *profile_names_hint(const struct profile *profile);
/* Why the most samples lack the frames of their runtime, if that is 1% of them or more: */
char *profile_runtime_hint(const struct profile *profile);
/* How to get the name of @function, if that is a bare offset. */
char *profile_offset_hint(const struct profile *profile, const char *function);

#endif
