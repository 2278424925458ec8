// SPDX-License-Identifier: MIT
/* The overview as the daemon sends it, and what can be worked out from it. */
#include "watch/overview.h"

/* clang-format off */
#define F(...) FIELD_OF(struct service_counts, __VA_ARGS__)
static const struct field service_fields[] = {
	F(name, TEXT), F(address, CHARS), F(outgoing, FLAG), F(threshold, NUMBER),
	F(buckets, NUMBERS), F(total_ns, NUMBER), F(multiplexed, NUMBER), F(slow, NUMBER),
	F(explained, NUMBER), F(unanswered, NUMBER), F(answered_later, NUMBER),
	F(spent, COUNTS, .name = verdict_cause_name),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct overview, __VA_ARGS__)
static const struct field overview_fields[] = {
	F(host, TEXT), F(boot_id, TEXT), F(kernel, TEXT), F(started, NUMBER), F(time, NUMBER),
	F(trouble, TEXT), F(windows, NUMBER), F(failed_windows, NUMBER), F(lost_records, NUMBER),
	F(missed, NUMBER), F(over_budget, NUMBER), F(buffer_bytes, NUMBER), F(cpu_ns, NUMBER),
	F(resident_bytes, NUMBER), F(database_bytes, NUMBER), F(unsaved_verdicts, NUMBER),
	F(samples, NUMBER), F(lost_samples, NUMBER), F(pushed_spans, NUMBER), F(dropped_spans, NUMBER),
	F(services, LIST, .members = service_fields, .element_size = sizeof(struct service_counts),
	  .count_offset = offsetof(struct overview, nr_services)),
	{ 0 },
};
#undef F
/* clang-format on */

void overview_write(struct out *out, const struct overview *overview)
{
	fields_write(out, overview_fields, overview);
}

bool overview_read(struct overview *overview, const char *text, size_t size)
{
	*overview = (struct overview){ 0 };
	if (!fields_read(text, size, overview_fields, overview, &overview->owned))
		return false;
	for (uint32_t i = 0; i < overview->nr_services; i++)
		overview->services[i].name = overview->services[i].name ?: "";
	return true;
}

void overview_free(struct overview *overview)
{
	owned_free(&overview->owned);
	*overview = (struct overview){ 0 };
}

uint64_t buckets_count(const uint64_t buckets[ETAP_LATENCY_BUCKETS])
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < ETAP_LATENCY_BUCKETS; i++)
		count += buckets[i];
	return count;
}

uint64_t buckets_percentile(const uint64_t buckets[ETAP_LATENCY_BUCKETS], double percent)
{
	double rank = (double)buckets_count(buckets) * percent / 100;

	for (unsigned int i = 0; i < ETAP_LATENCY_BUCKETS; i++) {
		const uint64_t start = etap_bucket_start(i),
			       width = etap_bucket_start(i + 1) - start;

		if (buckets[i] && rank <= (double)buckets[i])
			return start + (uint64_t)((double)width * rank / (double)buckets[i]);
		rank -= (double)buckets[i];
	}
	return 0;
}

bool service_is(const struct service_counts *service, const struct service_counts *other)
{
	return service->outgoing == other->outgoing && !strcmp(service->address, other->address) &&
	       !strcmp(service->name, other->name);
}

/* Unsigned numbers wrap, so a @sign of -1 subtracts. */
static void add_times(struct service_counts *sum, const struct service_counts *more, uint64_t sign)
{
	for (unsigned int i = 0; i < ETAP_LATENCY_BUCKETS; i++)
		sum->buckets[i] += sign * more->buckets[i];
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		sum->spent[cause] += sign * more->spent[cause];
	sum->total_ns += sign * more->total_ns;
	sum->multiplexed += sign * more->multiplexed;
	sum->slow += sign * more->slow;
	sum->explained += sign * more->explained;
	sum->unanswered += sign * more->unanswered;
	sum->answered_later += sign * more->answered_later;
}

struct service_counts service_since(const struct service_counts *service,
				    const struct overview *before)
{
	struct service_counts more = *service;

	/* A service that gave way to another, and has come back, has begun anew. */
	for (const struct service_counts *at = before->services;
	     at && at < before->services + before->nr_services; at++)
		if (service_is(at, service) && at->total_ns <= service->total_ns &&
		    at->explained <= service->explained)
			add_times(&more, at, UINT64_MAX);
	return more;
}

void service_add(struct service_counts *sum, const struct service_counts *more)
{
	add_times(sum, more, 1);
}

uint64_t service_unexplained(const struct service_counts *service)
{
	const uint64_t answered =
		service->explained - service->unanswered + service->answered_later;

	return service->slow > answered ? service->slow - answered : 0;
}

const char *main_cause(const uint64_t spent[WHY_CAUSES])
{
	int most = 0;

	for (int cause = 1; cause < WHY_CAUSES; cause++)
		most = spent[cause] > spent[most] ? cause : most;
	return spent[most] ? why_cause_name(most) : NULL;
}

void service_words(struct out *out, const char *name, const char *address, bool outgoing)
{
	out_text(out, name);
	if (*name && *address)
		out_str(out, outgoing ? " -> " : " ");
	out_text(out, address);
}
