/* SPDX-License-Identifier: MIT */
/*
 * The requests that a watcher has told of lately. One request may be in several windows: while it
 * hangs, when it ends, and as more of its reply comes. It keeps one number, and is counted once.
 */
#ifndef ETAP_WATCH_LEDGER_H
#define ETAP_WATCH_LEDGER_H

#include "watch/services.h"

#define LEDGER_SIZE 4096

struct ledger_entry {
	uint64_t number; /* 0 while it is free */
	uint64_t channel, start;
	uint32_t client;
	uint64_t counted_ns; /* of its latency, in its service's counts */
	bool counted_unanswered;
	bool provisional; /* no final window has had it */
	struct verdict *open; /* its verdict, while that is unfinished */
	bool has_news; /* that has learnt when it ended */
};

/* Set the first member, and zero the rest. */
struct ledger {
	uint64_t next_number;
	struct ledger_entry entries[LEDGER_SIZE];
	size_t added, nr_open;
};

/* What a watcher tells. A verdict replaces any earlier one of its number. */
struct findings {
	struct verdict **verdicts;
	size_t count, capacity;
	uint64_t
		*withdrawn; /* numbers of provisional verdicts that proved to be no slow requests */
	size_t nr_withdrawn;
	int window; /* a recording that holds them; or -1 */
	bool provisional;
};

/*
 * Adds a window's verdicts to @findings, with the ledger's numbers, and takes them out of @verdicts.
 * A provisional window gives only the unfinished ones. The others' are added to the services' counts.
 */
void ledger_enter(struct ledger *ledger, struct services *services, struct verdict **verdicts,
		  size_t count, struct findings *findings);
/* The exchange on this channel has ended. Returns whether an unfinished verdict was waiting for that. */
bool ledger_note_end(struct ledger *ledger, const struct etap_notice *notice);
/* Adds the unfinished verdicts that have ended since, and that no window has replaced. */
void ledger_add_news(struct ledger *ledger, struct services *services, struct findings *findings);
void ledger_free(struct ledger *ledger);
void findings_free(struct findings *findings);

#endif
