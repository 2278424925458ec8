/* SPDX-License-Identifier: MIT */
/* The stored form of a set of stacks: sorted, each as its difference from the one before. */
#ifndef ETAP_PROFILE_SLICE_H
#define ETAP_PROFILE_SLICE_H

#include "util/out.h"
#include "profile/profile.h"

#define SLICE_FIRST_ENCODING 1
#define SLICE_ENCODING 3

struct slice_reader {
	const unsigned char *at, *end;
	struct profile_stack stack; /* but for its rate */
	uint64_t count;
	unsigned int encoding;
};

/* Every @out here is an out_memory(), which is emptied first. */
void slice_encode(struct out *out, const struct profile *profile);
/* Adds up two slices. False if one is malformed. */
bool slice_merge(struct out *out, const struct out *first, const struct out *second);
void slice_pack(struct out *out, const struct out *slice, int level);
bool slice_unpack(struct out *out, const void *packed, size_t size);
/* Rewrites a slice of an earlier @encoding in the current one. False if it is malformed. */
bool slice_upgrade(struct out *slice, unsigned int encoding);

void slice_start(struct slice_reader *reader, const struct out *slice);
/* 1: a stack was read; 0: the end; -1: malformed. */
int slice_next(struct slice_reader *reader);

#endif
