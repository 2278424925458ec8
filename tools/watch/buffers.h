/* SPDX-License-Identifier: MIT */
/* Keeps the buffers large enough, in seconds, for a request to be seen from its start. */
#ifndef ETAP_WATCH_BUFFERS_H
#define ETAP_WATCH_BUFFERS_H

#include "trace/lookback.h"
#include "watch/rules.h"

struct buffers {
	struct lookback *lookback;
	const struct watch_rules *rules;
	struct lookback_pace pace;
	uint64_t peak; /* of bytes_per_second, fading */
	uint64_t resized_at;
};

/* For lookback_open(). BPF's buffers cannot grow, so they start large. */
uint64_t buffers_fixed_size(const struct watch_rules *rules);
/* These two return 0 or a negative errno. No window may be open. */
int buffers_start(struct buffers *buffers, struct lookback *lookback,
		  const struct watch_rules *rules);
/* Call it about once a second. */
int buffers_fit(struct buffers *buffers, uint64_t threshold, uint64_t now);
/* While a window is open, its growth is all that shows the pace. */
void buffers_learn_from(struct buffers *buffers, const struct lookback_window *window);
/* How long an open window may go without being copied. */
uint64_t buffers_patience(const struct buffers *buffers);
/* The most memory that a window may take. */
uint64_t buffers_window_bytes(const struct buffers *buffers);

#endif
