/* SPDX-License-Identifier: MIT */
/*
 * Writes requests as one HTML page, whatever they were read from.
 *
 *	struct report *report = report_new(&(struct report_limits){ 0 });
 *
 *	for (each request)
 *		report_add(report, request, NULL);
 *	report_write(report, &(struct report_source){ .title = "shop", ... }, out);
 *	report_free(report);
 *
 * Every text may hold any bytes, and is shown as text. Nothing that an argument points to is used
 * after the call. All times are nanoseconds on the requests' clock.
 */
#ifndef ETAP_EXPORT_REPORT_H
#define ETAP_EXPORT_REPORT_H

#include "analysis/why/request.h"
#include "trace/loss.h"
#include "util/out.h"

/* 0 takes the default. */
struct report_limits {
	/* Keep the paths of so many of the slowest, and no other. The default keeps examples too. */
	size_t slowest;
	/* List at most so many requests. Past that, the quickest are only counted. */
	size_t listed;
};

/* A paragraph. A list of them ends with one that has no text. */
struct report_note {
	const char *text;
	const char *command; /* or NULL: follows the text, for the reader to copy */
	bool warning;
};

/* Where the requests are from. A recording knows this only once it is read, so it is given last. */
struct report_source {
	const char *title;
	const char *host; /* or NULL */
	uint64_t start, end; /* what the page covers */
	int64_t to_wall; /* added to a time, gives nanoseconds since 1970 */
	uint64_t began; /* times are shown as "+1.5 s" from this; 0 shows times of day */
	uint64_t records; /* that were read, or 0 if that means nothing here */
	struct trace_losses losses;
	/* Only slow requests were added, so their median is not what is usual. */
	bool only_slow;
	/* Or NULL. Quoted for a shell; with " --request N" after it, shows that request. */
	const char *command;
	const struct report_note *notes; /* or NULL: for the header */
	const struct report_note
		*if_empty; /* or NULL: why there is no request, should that be so */
	const char *footer; /* or NULL */
	const char *sections; /* or NULL: HTML made with page.h, to follow the requests */
};

#define REPORT_NO_BOUND UINT64_MAX

/* How many requests, added or not, a service had in a stretch of time and a range of latency. */
struct report_count {
	const char *service; /* as given to report_add() */
	uint64_t start, end;
	uint64_t least, most; /* the latency's bounds: from 0, and up to REPORT_NO_BOUND */
	uint64_t count;
};

/* One stall and all that it held up. */
struct report_incident {
	uint64_t start, end;
	const char *culprit; /* in words */
	uint64_t victims;
	uint64_t worst; /* the number of its slowest request, or 0 */
};

struct report *report_new(const struct report_limits *limits);
/*
 * In any order. Numbers must differ, and be from 1 to 2^53. A request may have no steps, and a
 * provisional one is ignored. A NULL @service stands for report_service() with no owner.
 */
void report_add(struct report *report, const struct why_request *request, const char *service);
/* Optional. The heat map draws these beneath the requests. No request may be in two of them. */
void report_add_count(struct report *report, const struct report_count *count);
/* Optional. They make a table above the requests. */
void report_add_incident(struct report *report, const struct report_incident *incident);
/* Once. A failed write shows in @out. */
void report_write(struct report *report, const struct report_source *source, struct out *out);
void report_free(struct report *report);

/*
 * Writes the name of a request's service: "shop-db tcp :5432". @owner is its server's container or
 * unit; NULL takes the program. A span or voucher is served by the program that it ran in.
 */
void report_service(struct out *out, const struct why_request *request, const char *owner);

#endif
