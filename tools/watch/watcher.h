/* SPDX-License-Identifier: MIT */
/*
 * Watches every request of the machine, and explains those that are slow.
 *
 *	do {
 *		watcher_fds(watcher, fds);
 *		poll(fds, WATCHER_FDS, watcher_timeout(watcher));
 *	} while (!watcher_work(watcher, fds));
 *
 * The producer times requests, and tells of late ones. For those, the watcher copies a window of the
 * buffers, which a child process explains. docs/watching.md has the whole.
 */
#ifndef ETAP_WATCH_WATCHER_H
#define ETAP_WATCH_WATCHER_H

#include <poll.h>

#include "trace/sampler/sampler.h"
#include "watch/ledger.h"

#define WATCHER_FDS 2

struct watcher_options {
	const struct watch_rules *rules; /* must outlive the watcher */
	/* Gets findings that are not empty. They, and their window, are valid during the call. */
	void (*found)(void *context, struct findings *findings);
	void (*warn)(const char *text);
	void *context;
	uint64_t first_number; /* of requests */
	struct sym_cache *cache; /* for stacks; NULL makes one, and samples long runs too */
	bool keep_all; /* every slow request of a window gets a verdict of its own */
};

/* It does not watch yet. */
struct watcher *watcher_new(const struct watcher_options *options);
/* Returns 0, or as lookback_open() does; -ESHUTDOWN if ETAP is off; -EBUSY with too many others. */
int watcher_attach(struct watcher *watcher);
bool watcher_is_attached(const struct watcher *watcher);
/* Whether it is attached, and not to the module. */
bool watcher_uses_bpf(const struct watcher *watcher);
/* Explains the open window, if there is one, and waits for that. */
void watcher_finish(struct watcher *watcher);
/* Turns its events off, and closes the producer. Its counts stay, and it may attach again. */
void watcher_detach(struct watcher *watcher);
/* For a child that does not explain: closes its copies of what keeps hooks attached. */
void watcher_leave_to_child(struct watcher *watcher);
void watcher_free(struct watcher *watcher);

/* While it is attached: the trace on which trace_stop() makes watcher_work() give 1. */
struct trace *watcher_trace(const struct watcher *watcher);
/* Does what is due. After a negative errno it has detached. */
int watcher_work(struct watcher *watcher, const struct pollfd fds[WATCHER_FDS]);
void watcher_fds(const struct watcher *watcher, struct pollfd fds[WATCHER_FDS]);
/* In milliseconds, until watcher_work() is due. */
int watcher_timeout(const struct watcher *watcher);

/* For a caller with a cache of its own: windows then say where long runs were. */
void watcher_keep_sample(struct watcher *watcher, const struct sample *sample);

/* Fills in all but the daemon's members. overview_free() it. */
void watcher_overview(struct watcher *watcher, struct overview *overview);

#endif
