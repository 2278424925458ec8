/* SPDX-License-Identifier: MIT */
/* What the join keeps of machines and their requests, and the parts that work on it. */
#ifndef ETAP_ANALYSIS_WHY_MACHINES_MODEL_H
#define ETAP_ANALYSIS_WHY_MACHINES_MODEL_H

#include <zstd.h>

#include "analysis/why/culprit.h"
#include "analysis/why/machines/machines.h"

/* A request goes through no more machines than this, one after the other. */
#define MAX_HOPS 64
/* The most exchanges of a server that one call can span, as a TLS handshake with its request does. */
#define MAX_SERVED 16
/* Two clocks run at rates that differ by less than one part in this many. */
#define RATE_SHARE 1000

struct machine {
	const char *host;
	/* Machines whose clocks were compared, however indirectly, have one group: the first of them. */
	uint32_t group;
	int64_t ahead; /* of that one's wall clock */
	int64_t error; /* of that: half the wire's time of each comparison on the way */
	int64_t compared_at; /* by that one's wall clock */
};

/* One end of an exchange between machines. */
struct side {
	struct why_crossing crossing; /* its times count from 1970, by its own machine's clock */
	const char *name, *operation;
	uint32_t machine;
};

struct kept {
	struct machines_entry entry;
	struct side side;
	int64_t to_wall;
	uint64_t origin;
	const struct why_who *client, *server;
	const char *peer;
	struct kept *caller; /* of a server's request: the call that it was */
	struct kept *before; /* of a server's request: the one before on its TCP connection */
	void *packed; /* the whole request */
	uint32_t packed_size;
	uint32_t claims; /* how many calls take it for theirs */
	bool starts_late; /* it reached its server some time before crossing.asked */
	bool ends_early; /* its server went on with it after crossing.answered, or may have */
	bool visiting;
};

struct machines {
	struct machine *all;
	unsigned int count;
	uint64_t radix; /* a power of ten above @count */

	struct kept **kept;
	size_t nr_kept, kept_capacity;
	struct map by_number;
	struct intern hosts, texts;
	struct intern blocks; /* stacks, threads and cgroups */
	struct map thread_keys; /* a machine's key -> one that no other machine has */
	struct intern cgroups, limits; /* store.c has their keys */
	ZSTD_CCtx *packer;
	ZSTD_DCtx *unpacker;

	/* The servers' requests: over TCP by connection and offset, and over UDP by look and time. */
	struct kept **streams, **datagrams;
	size_t nr_streams, nr_datagrams;
	struct intern by_stream; /* by a shared id that has a stream */

	struct intern clock_pairs, link_keys;
	struct intern addresses; /* by a machine and a call's name: whose that address has been */
	struct machines_link *links;
	size_t nr_links, links_capacity;

	struct tree *tree;
	struct shares shares;
	struct why_request *explained;
};

/* The server's view of a call. */
struct match {
	struct kept *served; /* or NULL */
	bool guess;
};

enum leg_kind {
	LEG_WIRE,
	LEG_REQUEST_LOST,
	LEG_REPLY_LOST,
	LEG_SERVER,
	LEG_UNCOVERED, /* the server's records do not say */
};

struct leg {
	enum leg_kind kind;
	bool guess;
	uint64_t ns;
	struct kept *served; /* of LEG_SERVER: which, from its crossing.asked on */
	uint64_t skipped; /* but for so long */
};

/* A call's wait, from its send to its end, as legs in order of time. */
struct passage {
	struct leg legs[MAX_SERVED + 4];
	unsigned int count;
	bool has_wire; /* the server's view is whole, so all the rest is the network's */
	uint64_t wire,
		lost; /* the second is the part of it that lost packets are known to have cost */
};

static inline uint64_t side_length(const struct side *side)
{
	return side->crossing.answered - side->crossing.asked;
}

/* A client that has its reply has waited at least as long as its server took. */
static inline bool lasts_no_longer(const struct side *call, const struct side *served)
{
	return !call->crossing.has_reply ||
	       side_length(served) <= side_length(call) + side_length(call) / RATE_SHARE;
}

/* When it was asked, by the clock of its machine's group. */
static inline int64_t side_time(const struct machines *machines, const struct side *side)
{
	return (int64_t)side->crossing.asked - machines->all[side->machine].ahead;
}

static inline struct kept *machines_kept(const struct machines *machines, uint64_t number)
{
	return map_get(&machines->by_number, number);
}

/* store.c */
/* Equal texts get one address. NULL stays NULL. */
const char *machines_text(struct machines *machines, const char *text);
/* The side of a machine whose times plus @to_wall count from 1970. */
struct side machines_side(const struct why_crossing *crossing, uint32_t machine, int64_t to_wall);
/* To be freed. */
struct why_request *machines_unpack(struct machines *machines, const struct kept *kept);
void machines_place_culprit(const struct machines *machines, struct why_request *request);

/* match.c */
/* Sorts the servers' requests. Once clocks are known, it is called again. */
void machines_index(struct machines *machines);
struct match machines_match(const struct machines *machines, const struct side *call);
/* The machine that has served any request on the call's connection, or NULL. */
const struct machine *machines_at_other_end(const struct machines *machines,
					    const struct side *call);

/* clocks.c */
/* Takes a join that is certain, and whose @wire is known. */
void machines_compare_clocks(struct machines *machines, const struct side *call,
			     const struct side *served, uint64_t wire);
void machines_set_clocks(struct machines *machines);
/* How long the way to the server took by the two clocks, and how far that may be off. */
int64_t machines_way_there(const struct machines *machines, const struct side *call,
			   const struct side *served, int64_t *error);

static inline bool have_one_clock(const struct machines *machines, const struct side *a,
				  const struct side *b)
{
	return machines->all[a->machine].group == machines->all[b->machine].group;
}

/* passage.c */
void machines_lay_out(const struct machines *machines, const struct side *call, struct kept *served,
		      struct passage *passage);

/* links.c */
/* Notes which machine has served a call to that address. */
void machines_note_address(struct machines *machines, const struct side *call,
			   const struct kept *served);
/* Where a call that has no match went, or NULL. *@guess: only its address shows that. */
const char *machines_host_called(const struct machines *machines, const struct side *call,
				 bool *guess);
void machines_count_call(struct machines *machines, const struct kept *call);
void machines_sort_links(struct machines *machines);

/* graft.c */
/* Gives @request, which is @kept unpacked, the steps of all machines. They last until the next. */
void machines_graft(struct machines *machines, struct kept *kept, struct why_request *request);

/* machines.c */
/* The request that the one with @number was made for in the end, on whichever machine; or NULL. */
const struct kept *machines_outermost(const struct machines *machines, uint64_t number);

#endif
