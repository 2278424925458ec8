/* SPDX-License-Identifier: MIT */
/* Reads the recordings of several machines, one after the other, and joins their requests. */
#ifndef ETAP_CMD_ETAP_RECORDINGS_H
#define ETAP_CMD_ETAP_RECORDINGS_H

#include "analysis/why/machines/machines.h"
#include "capture/source/source.h"

struct recordings {
	/* Set these first. */
	struct words files;
	const char *span; /* or NULL: only these spans are wanted */

	struct machines *machines;
	/* Nanoseconds since 1970, by the first machine's clock. */
	int64_t from, to; /* what the options ask for */
	int64_t start, end; /* of the first recording */
	uint64_t records;
	struct trace_losses losses; /* of all together */
	struct source *sources;
};

/* For --db, which is given once for each machine. Only the list is to be freed. */
void databases_add(struct words *databases, char *folder);
/* Ends with a usage error unless @count @operands and the options in @model go together. */
struct words recordings_operands(const struct source *model, int count, char **operands);
/* Returns the exit status. Whatever that is, recordings_free() is needed. */
int recordings_read(struct recordings *recordings, const struct source *model);
/* Shows each request that the options choose, and a call only as its client saw it. */
void recordings_visit(struct recordings *recordings,
		      void (*visit)(void *context, const struct machines_entry *entry,
				    struct why_request *request),
		      void *context);
void recordings_free(struct recordings *recordings);

#endif
