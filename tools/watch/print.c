// SPDX-License-Identifier: MIT
/* The text and JSON of what a watcher has found. */
#include "watch/print.h"

#include <stdlib.h>

#include "print/why/print.h"
#include "trace/clock.h"
#include "util/alloc.h"
#include "util/json.h"

#define MAX_SERVICE_ROWS 12

const char *format_time_of_day(char text[TIME_OF_DAY_SIZE], int64_t time, bool with_date)
{
	const time_t seconds = time / (int64_t)NS_PER_S;
	struct tm local;

	if (!localtime_r(&seconds, &local) ||
	    !strftime(text, TIME_OF_DAY_SIZE, with_date ? "%F %T" : "%T", &local))
		text[0] = '\0';
	return text;
}

static void print_time(struct out *out, int64_t time)
{
	out_printf(out, "%s.%03d", TIME_OF_DAY(time, true),
		   (int)(time % (int64_t)NS_PER_S / (int64_t)NS_PER_MS));
}

static void print_path(struct out *out, const struct verdict *verdict, bool whole)
{
	const struct why_request *request = &verdict->request;
	struct trace_losses losses = verdict->losses;

	print_request(out, request, verdict->usual, whole);
	if (verdict->took)
		out_printf(out, "It took %s in all; the path is of the part that its window has.\n",
			   DURATION(verdict->took));
	losses.count[LOSS_RECORDS] = request->lost;
	print_doubts(out, request, &losses);
	if (verdict->saved) {
		out_str(out, " Saved in ");
		out_text(out, verdict->saved);
	}
	out_char(out, '\n');
}

void print_incident(struct out *out, const struct incident *incident, const struct verdict *worst)
{
	out_str(out, "Incident at ");
	print_time(out, incident->start);
	out_printf(out, ", for %s%s: %s victim%s of %s\n", incident->open ? "at least " : "",
		   DURATION((uint64_t)(incident->end - incident->start)), COUNT(incident->victims),
		   incident->victims == 1 ? "" : "s", incident->service);
	print_path(out, worst, false);
}

void print_verdict(struct out *out, const struct verdict *verdict, bool whole)
{
	out_str(out, "At ");
	print_time(out, verdict->time);
	out_str(out, ", ");
	verdict_service_words(out, verdict);
	out_printf(out, ", whose threshold was %s", DURATION(verdict->threshold));
	if (verdict->alike)
		out_printf(out, "; %s more were like it", COUNT(verdict->alike));
	out_char(out, '\n');
	print_path(out, verdict, whole);
}

void print_verdict_json(struct out *out, const struct verdict *verdict, uint64_t incident)
{
	struct json *const json = &(struct json){ .out = out, .after_value = true };

	print_json_start(out, &verdict->request);
	json_u64(json, "incident", incident);
	json_i64(json, "wall_time", verdict->time);
	json_text(json, "service", verdict->service);
	json_u64(json, "threshold_ns", verdict->threshold);
	json_u64(json, "alike", verdict->alike);
	json_bool(json, "inner", verdict->inner);
	json_bool(json, "provisional", verdict->request.provisional);
	json_u64_or_null(json, "took_ns", verdict->took, verdict->took);
	print_json_end(out, verdict->usual, verdict->saved, &verdict->losses);
}

static int longest_wait_first(const void *left, const void *right)
{
	const struct incident *a = *(const struct incident *const *)left;
	const struct incident *b = *(const struct incident *const *)right;

	if (a->waited != b->waited)
		return a->waited > b->waited ? -1 : 1;
	return (a > b) - (a < b);
}

static int earliest_first(const void *left, const void *right)
{
	const struct incident *a = *(const struct incident *const *)left;
	const struct incident *b = *(const struct incident *const *)right;

	return (a > b) - (a < b);
}

void print_incidents(struct out *out, const struct incidents *incidents, size_t most)
{
	const struct incident **rows = xcalloc(incidents->count + 1, sizeof(struct incident *));
	const size_t shown = incidents->count < most ? incidents->count : most;
	size_t width = strlen("service");

	for (size_t i = 0; i < incidents->count; i++)
		rows[i] = &incidents->all[i];
	qsort(rows, incidents->count, sizeof(struct incident *), longest_wait_first);
	qsort(rows, shown, sizeof(struct incident *), earliest_first);
	for (size_t i = 0; i < shown; i++)
		if (text_width(rows[i]->service) > width)
			width = text_width(rows[i]->service);
	if (shown < incidents->count)
		out_printf(out, "\nThe worst %s of %s incidents\n", COUNT(shown),
			   COUNT(incidents->count));
	else
		out_printf(out, "\n%s incident%s\n", COUNT(shown), shown == 1 ? "" : "s");
	out_printf(out, "%-19s %9s %8s %9s %8s  %-*s  culprit\n", "time", "length", "victims",
		   "worst", "request", (int)width, "service");
	for (size_t i = 0; i < shown; i++) {
		const struct incident *incident = rows[i];

		out_printf(out, "%-19s %9s%c%8s %9s %8llu  %s", TIME_OF_DAY(incident->start, true),
			   DURATION((uint64_t)(incident->end - incident->start)),
			   incident->open ? '+' : ' ', COUNT(incident->victims),
			   DURATION(incident->worst_latency), (unsigned long long)incident->worst,
			   incident->service);
		out_repeat(out, ' ', width + 2 - text_width(incident->service));
		out_printf(out, "%s\n", incident->culprit);
	}
	free(rows);
}

static int slowest_then_busiest(const void *left, const void *right)
{
	const struct service_counts *a = left, *b = right;
	const uint64_t slow[] = { a->slow + a->unanswered, b->slow + b->unanswered };
	const uint64_t all[] = { buckets_count(a->buckets), buckets_count(b->buckets) };

	if (slow[0] != slow[1])
		return slow[0] > slow[1] ? -1 : 1;
	if (all[0] != all[1])
		return all[0] > all[1] ? -1 : 1;
	return strcmp(a->name, b->name) ?: strcmp(a->address, b->address);
}

static void print_service(struct out *out, const struct service_counts *service)
{
	const uint64_t count = buckets_count(service->buckets);

	out_printf(out, "%10s %9s %9s %8s %10s  %-9s ", COUNT(count),
		   count ? DURATION(buckets_percentile(service->buckets, 50)) : "-",
		   count ? DURATION(buckets_percentile(service->buckets, 99)) : "-",
		   COUNT(service->explained + service_unexplained(service)),
		   COUNT(service->explained), main_cause(service->spent) ?: "-");
	service_words(out, service->name, service->address, service->outgoing);
	if (service->unanswered > service->answered_later)
		out_printf(out, "; %s unanswered",
			   COUNT(service->unanswered - service->answered_later));
	if (service->multiplexed)
		out_printf(out, "; %s multiplexed", COUNT(service->multiplexed));
	out_char(out, '\n');
}

void print_services(struct out *out, struct service_counts *services, size_t count)
{
	size_t used = 0;

	if (count)
		qsort(services, count, sizeof(*services), slowest_then_busiest);
	while (used < count && (services[used].explained || buckets_count(services[used].buckets)))
		used++;
	if (!used)
		return;
	out_printf(out, "\nAll requests\n%10s %9s %9s %8s %10s  %-9s service\n", "count", "p50",
		   "p99", "slow", "explained", "cause");
	for (size_t i = 0; i < used && i < MAX_SERVICE_ROWS; i++)
		print_service(out, &services[i]);
	if (used > MAX_SERVICE_ROWS)
		out_printf(out, "%12sand %s more\n", "", COUNT(used - MAX_SERVICE_ROWS));
}
