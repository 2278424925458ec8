/* SPDX-License-Identifier: MIT */
/* The parts of etapd that watch requests, remember them, and hand them on. */
#ifndef ETAP_CMD_ETAPD_WATCHING_H
#define ETAP_CMD_ETAPD_WATCHING_H

#include "trace/producers/choice.h"
#include "watch/store.h"
#include "watch/watcher.h"

/* Those of the watcher, and then one each for the keeper's child and the publisher. */
#define WATCHING_FDS (WATCHER_FDS + 2)

struct client;
struct daemon;

/* What waits to be stored, and the child that stores it. */
struct keeper {
	struct store_entry *entries; /* the first @in_hand are the child's */
	size_t count, capacity, in_hand;
	uint64_t line_bytes, window_bytes;
	struct overview counted; /* as far as the store has the counts */
	struct overview counting; /* as far as it will, if the child succeeds */
	int64_t counted_at, counting_at;
	pid_t child; /* or 0 */
	int done;
	uint64_t jobs; /* that have begun */
	uint64_t counts_at, retry_at;
	uint64_t unsaved; /* verdicts that were given up */
	uint64_t bytes; /* of the store */
	char failure[sizeof(struct database_error)]; /* of the last job, or "" */
};

/* The latest verdicts, for `etap top` and the publisher. */
struct recent {
	struct verdict_line **lines; /* a ring; one of size 0 withdraws its number */
	uint64_t first, next, bytes;
	uint64_t unpushed; /* the first that the publisher has not dealt with */
	uint64_t evicted; /* final verdicts from there on that have left the ring */
	uint64_t evicted_before; /* the publisher was last given some */
	uint64_t pushed, dropped;
	bool has_pusher;
};

struct publisher {
	pid_t child; /* or 0 */
	int done;
	uint64_t restart_at;
};

struct watching {
	struct watcher *watcher; /* NULL unless requests are to be watched */
	char trouble[1024]; /* why it is not attached */
	uint64_t attach_at, run;
	uint64_t retry_at[PRODUCER_BPF + 1]; /* by the producer that failed */
	bool module_was_off;
	struct keeper keeper;
	struct recent recent;
	struct publisher publisher;
};

/* watching.c */
/* Returns false after a message. A module that is not there yet is no failure. */
bool watching_start(struct daemon *daemon);
void watching_fds(const struct daemon *daemon, struct pollfd fds[WATCHING_FDS]);
/* In milliseconds; -1 if nothing will be due. */
int watching_timeout(const struct daemon *daemon);
void watching_work(struct daemon *daemon, const struct pollfd fds[WATCHING_FDS]);
/* Explains and stores what is left. */
void watching_end(struct daemon *daemon);
/* Detaches all that the daemon has in the kernel, or attaches it again. */
void watching_switch(struct daemon *daemon, bool on);
/* Its name; "" while the daemon does not watch. */
const char *watching_producer(const struct daemon *daemon);
/* overview_free() it. */
void watching_overview(struct daemon *daemon, struct overview *overview);

/* keeper.c */
void keeper_add(struct keeper *keeper, const struct findings *findings);
void keeper_work(struct daemon *daemon, bool child_ended);
/* Stores all that there is, and waits for that. */
void keeper_finish(struct daemon *daemon);

/* recent.c */
void recent_add(struct recent *recent, const struct findings *findings);
void recent_give(struct daemon *daemon, struct client *client);
void recent_note_pushed(struct daemon *daemon, struct client *client);

/* publisher.c */
/* Returns once it serves, or false after its message. */
bool publisher_start(struct daemon *daemon);
void publisher_work(struct daemon *daemon, bool child_ended);
void publisher_end(struct daemon *daemon);

#endif
