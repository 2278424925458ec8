/* SPDX-License-Identifier: MIT */
/* The frames of a profile that had no name when it was made. */
#ifndef ETAP_PROFILE_UNNAMED_H
#define ETAP_PROFILE_UNNAMED_H

#include "profile/profile.h"

/* Names the bare offsets for which a debug file can be found by now. */
void profile_name_offsets(struct profile *profile);
/* How to get the names that the profile lacks most, to be freed; or NULL. */
char *profile_names_hint(const struct profile *profile);

#endif
