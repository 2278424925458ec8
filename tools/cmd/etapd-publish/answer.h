/* SPDX-License-Identifier: MIT */
/* What a collector has said to a batch of spans. */
#ifndef ETAP_CMD_ETAPD_PUBLISH_ANSWER_H
#define ETAP_CMD_ETAPD_PUBLISH_ANSWER_H

#include "util/out.h"

enum delivery_result {
	DELIVERY_ACCEPTED,
	DELIVERY_REFUSED, /* for good */
	DELIVERY_RETRY,
};

struct delivery {
	enum delivery_result result;
	uint64_t rejected; /* spans, of an accepted request */
	uint64_t retry_after; /* in seconds; 0 if the collector has not said */
	char trouble[400]; /* or "" */
};

/* Each sets @delivery's rejected and trouble from the body of a success. */
void answer_read_protobuf(struct delivery *delivery, const struct out *answer);
void answer_read_json(struct delivery *delivery, const struct out *answer);

#endif
