/* SPDX-License-Identifier: MIT */
/* An explained request that stands by itself, without the recording that it was found in. */
#ifndef ETAP_WATCH_VERDICT_H
#define ETAP_WATCH_VERDICT_H

#include "analysis/why/request.h"
#include "trace/loss.h"
#include "watch/fields.h"

#define VERDICT_ANCESTORS 16

/* Where one end of a request ran. The texts are as in struct trace_cgroup. */
struct verdict_party {
	const char *cgroup, *container, *container_id, *pod, *pod_namespace, *unit;
	uint64_t ancestors[VERDICT_ANCESTORS]; /* pids, from its parent up; then zeros */
};

/* The numbers of requests are a watcher's own, and 0 for a request that it did not keep. */
struct verdict {
	struct why_request request;
	int64_t time; /* of its start, in nanoseconds since 1970 */
	uint64_t usual; /* or 0 */
	uint64_t threshold;
	uint64_t took; /* if it ended only after its window, its whole latency; else 0 */
	const char *host; /* of the watcher, or NULL */
	const char *service, *address; /* "postgresql.service", "tcp :5432" */
	bool outgoing; /* the service is the client's, as the server is on another machine */
	bool inner; /* it is a hop of another slow request */
	/* Further slow requests from the same program to the same service, with the same culprit. */
	uint32_t alike;
	uint64_t spent[WHY_CAUSES]; /* by it and those */
	uint32_t rank; /* among its like in its window, from 0 for the slowest */
	uint64_t number_in_window;
	struct verdict_party client, server;
	const char *traceparent; /* as why_traceparent() gives it */
	struct trace_losses losses; /* of its window */
	const char *saved; /* the window's file, or NULL; it is not written with the rest */
	struct owned owned;
};

/* One line. */
void verdict_write(struct out *out, const struct verdict *verdict);
/* NULL if the text is no verdict, or one that could not be printed. */
struct verdict *verdict_read(const char *text, size_t size);
struct verdict *verdict_copy(const struct verdict *verdict);
void verdict_free(void *verdict);

/* As well as it is known. */
static inline uint64_t verdict_latency(const struct verdict *verdict)
{
	return verdict->took ?: verdict->request.latency;
}

/* "postgres on db", to be freed; with no @host, just the name. */
char *service_on_host(const char *name, const char *host);
/* As service_words() has it, with its host if it was read together with other machines'. */
void verdict_service_words(struct out *out, const struct verdict *verdict);

/* For a table of fields. */
const char *verdict_cause_name(unsigned int cause);

#endif
