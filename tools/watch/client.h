/* SPDX-License-Identifier: MIT */
/*
 * Asks a running etapd what it has watched. @socket is NULL for the usual one. Each function gives
 * NULL, or says why it has failed, in a text that lasts until the thread's next call.
 */
#ifndef ETAP_WATCH_CLIENT_H
#define ETAP_WATCH_CLIENT_H

#include "watch/overview.h"

/* Either way, overview_free() it. */
const char *etapd_overview(const char *socket, struct overview *overview);

/* The daemon numbers the verdicts that it tells of, anew in each of its runs. */
struct verdict_cursor {
	uint64_t run; /* as started in its overview; 0 at first */
	uint64_t next;
};

struct recent_verdicts {
	struct verdict **verdicts; /* in the order of telling */
	size_t count;
	uint64_t unreadable;
	struct verdict_cursor after; /* those */
	uint64_t *withdrawn;
	size_t nr_withdrawn;
};

/*
 * Gives some of the verdicts from @cursor on. A cursor of another run starts at the oldest; with
 * @to_push, at the first that has not been pushed.
 */
const char *etapd_verdicts(const char *socket, struct verdict_cursor cursor, bool to_push,
			   struct recent_verdicts *recent);
void recent_verdicts_free(struct recent_verdicts *recent);
/* Says that all before @cursor are dealt with: so many more were pushed, and so many dropped. */
const char *etapd_note_pushed(const char *socket, struct verdict_cursor cursor, uint64_t pushed,
			      uint64_t dropped);

#endif
