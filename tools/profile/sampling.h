/* SPDX-License-Identifier: MIT */
/* Starts a sampler for a tool, and tells the user what it cannot see. */
#ifndef ETAP_PROFILE_SAMPLING_H
#define ETAP_PROFILE_SAMPLING_H

#include "trace/sampler/sampler.h"

/* Returns NULL after a message. */
struct sampler *sampling_start(const struct sampler_options *options, struct sym_cache *cache);
/* Gives a text to be freed, once, when the sampler has had to leave threads out; else NULL. */
char *sampling_take_warning(const struct sampler *sampler);

#endif
