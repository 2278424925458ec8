/* SPDX-License-Identifier: MIT */
/* Prints verdicts, incidents and services. */
#ifndef ETAP_WATCH_PRINT_H
#define ETAP_WATCH_PRINT_H

#include "watch/incidents.h"
#include "watch/overview.h"

#define TIME_OF_DAY_SIZE 32

/* "2026-03-01 14:03:07", in local time; without the date unless @with_date. */
const char *format_time_of_day(char text[TIME_OF_DAY_SIZE], int64_t time, bool with_date);
#define TIME_OF_DAY(time, with_date) \
	format_time_of_day((char[TIME_OF_DAY_SIZE]){ 0 }, time, with_date)

/* When it was and how many it held up, and then the verdict that stands for it. */
void print_incident(struct out *out, const struct incident *incident, const struct verdict *worst);
/* Unless @whole, short steps fold. */
void print_verdict(struct out *out, const struct verdict *verdict, bool whole);
/* A line as for a request of a recording, with a few more keys. */
void print_verdict_json(struct out *out, const struct verdict *verdict, uint64_t incident);
/* A table of the @most in which requests waited longest, in order of time. */
void print_incidents(struct out *out, const struct incidents *incidents, size_t most);
/* A table of the services, those with slow requests first. It sorts them. */
void print_services(struct out *out, struct service_counts *services, size_t count);

#endif
