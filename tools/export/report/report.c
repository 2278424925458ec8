// SPDX-License-Identifier: MIT
/* Collects requests, counts and incidents, and writes them as the data of a page. */
#include "export/report/report.h"

#include <stdlib.h>
#include <sys/param.h>

#include "export/report/data.h"
#include "export/report/page.h"
#include "export/report/paths.h"
#include "export/report/rows.h"
#include "print/why/marks.h"
#include "trace/clock.h"
#include "trace/limit.h"
#include "util/proto.h"
#include "util/xtable.h"

#define DEFAULT_LISTED LIMIT(2000000)
/* A row has 16 bits for each, and results without names come on top of these. */
#define MAX_KINDS LIMIT(50000)
#define MAX_RESULTS LIMIT(50000)
#define OTHERS "(all others)"

/* How a result's key begins. Three texts follow: the marks, the culprit and the status. */
struct result {
	uint8_t cause;
	bool failed, lower_bound;
};

struct report {
	struct request_rows rows;
	struct paths paths;
	/* A kind is three texts, each with its zero: the client, the service and the operation. */
	struct intern kinds, results;
	struct intern counted_services, culprits; /* own the texts of the two arrays below */
	struct report_count *counts;
	struct report_incident *incidents;
	size_t nr_counts, counts_capacity, nr_incidents, incidents_capacity;
	struct out key;
};

struct report *report_new(const struct report_limits *limits)
{
	struct report *report = xcalloc(1, sizeof(*report));

	paths_init(&report->paths, limits->slowest);
	report->rows.limit = limits->listed ?: DEFAULT_LISTED;
	report->rows.spared = &report->paths.by_number;
	out_memory(&report->key);
	return report;
}

static void add_host(struct out *out, const char *host)
{
	out_str(out, host ? " on " : "");
	out_str(out, host ?: "");
}

void report_service(struct out *out, const struct why_request *request, const char *owner)
{
	if (request->kind != WHY_EXCHANGE) {
		out_str(out, owner ?: request->client.program);
		add_host(out, request->client.host);
		return;
	}
	owner = owner ?: request->server.program;
	out_str(out, owner);
	add_host(out, request->server.host);
	out_str(out, *owner && *request->name ? " " : "");
	out_str(out, request->name);
}

static void add_text(struct out *key, const char *text)
{
	out_str(key, text ?: "");
	out_char(key, '\0');
}

static void add_operation(struct out *key, const struct why_request *request)
{
	if (request->operation.text || request->kind == WHY_EXCHANGE) {
		add_text(key, request->operation.text);
		return;
	}
	out_str(key, why_kind_name(request->kind));
	out_str(key, *request->name ? " " : "");
	add_text(key, request->name);
}

static uint16_t kind_of(struct report *report, const struct why_request *request,
			const char *service)
{
	static const char others[] = OTHERS "\0" OTHERS "\0" OTHERS;
	struct out *key = &report->key;

	out_reset(key);
	out_str(key, request->client.program);
	add_host(key, request->client.host);
	out_char(key, '\0');
	if (!service)
		report_service(key, request, NULL);
	add_text(key, service);
	add_operation(key, request);
	if (report->kinds.count >= MAX_KINDS &&
	    !intern_find(&report->kinds, key->data, out_size(key)))
		return xintern(&report->kinds, others, sizeof(others)) - 1;
	return xintern(&report->kinds, key->data, out_size(key)) - 1;
}

static void add_culprit(struct out *key, const struct why_culprit *culprit)
{
	out_str(key, culprit->who.program);
	if (culprit->container) {
		out_str(key, " in ");
		out_str(key, culprit->container);
	}
	if (culprit->who.key)
		add_host(key, culprit->who.host);
	else if (culprit->peer_host)
		out_printf(key, "%s -> %s", culprit->who.host, culprit->peer_host);
	else
		out_str(key, culprit->who.host ?: "");
	add_text(key, culprit->guess ? " (a guess)" : "");
}

/* The page shows a failure by its status. */
static void write_marks(struct out *out, const struct why_request *request)
{
	struct why_request unfailed;

	if (request->operation.failed && request->operation.status) {
		unfailed = *request;
		unfailed.operation.failed = false;
		request = &unfailed;
	}
	marks_in_brief(out, "", request);
}

static uint16_t result_of(struct report *report, const struct why_request *request)
{
	const struct result result = {
		.cause = request->culprit.cause,
		.failed = request->operation.failed,
		.lower_bound = why_latency_is_lower_bound(request),
	};
	struct out *key = &report->key;
	size_t without_names;

	out_reset(key);
	out_bytes(key, &result, sizeof(result));
	write_marks(key, request);
	out_char(key, '\0');
	without_names = out_size(key);
	add_culprit(key, &request->culprit);
	add_text(key, request->operation.status);
	if (report->results.count >= MAX_RESULTS &&
	    !intern_find(&report->results, key->data, out_size(key))) {
		key->pos = key->data + without_names;
		add_text(key, OTHERS);
		add_text(key, NULL);
	}
	return xintern(&report->results, key->data, out_size(key)) - 1;
}

void report_add(struct report *report, const struct why_request *request, const char *service)
{
	struct request_row row = {
		.number = request->number,
		.start = request->start,
		.latency = request->latency,
		.weight = 1,
	};

	if (request->provisional)
		return;
	row.kind = kind_of(report, request, service);
	row.result = result_of(report, request);
	paths_offer(&report->paths, request, row.kind);
	request_rows_add(&report->rows, &row);
}

static const char *kept_text(struct intern *texts, const char *text)
{
	return intern_key(texts, xintern(texts, text ?: "", strlen(text ?: "")));
}

void report_add_count(struct report *report, const struct report_count *count)
{
	if (!count->count)
		return;
	GROW(report->counts, report->counts_capacity, report->nr_counts + 1);
	report->counts[report->nr_counts] = *count;
	report->counts[report->nr_counts++].service =
		kept_text(&report->counted_services, count->service);
}

void report_add_incident(struct report *report, const struct report_incident *incident)
{
	GROW(report->incidents, report->incidents_capacity, report->nr_incidents + 1);
	report->incidents[report->nr_incidents] = *incident;
	report->incidents[report->nr_incidents++].culprit =
		kept_text(&report->culprits, incident->culprit);
}

/* Returns the text that follows it in a key. */
static const char *write_text(struct json *json, const char *name, const char *text)
{
	data_text(json, name, text);
	return text + strlen(text) + 1;
}

static void write_kinds(struct json *json, const struct intern *kinds)
{
	json_array(json, "kinds");
	for (uint32_t id = 1; id <= kinds->count; id++) {
		const char *text = intern_key(kinds, id);

		json_object(json, NULL);
		text = write_text(json, "client", text);
		text = write_text(json, "service", text);
		write_text(json, "operation", text);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_results(struct json *json, const struct intern *results)
{
	json_array(json, "results");
	for (uint32_t id = 1; id <= results->count; id++) {
		const struct result *result = intern_key(results, id);
		const char *text = (const char *)(result + 1);

		json_object(json, NULL);
		json_u64(json, "cause", result->cause);
		json_bool(json, "failed", result->failed);
		json_bool(json, "lowerBound", result->lower_bound);
		text = write_text(json, "marks", text);
		text = write_text(json, "culprit", text);
		write_text(json, "status", text);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_causes(struct json *json)
{
	json_array(json, "causes");
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		json_object(json, NULL);
		json_text(json, "name", why_causes[cause].name);
		json_text(json, "colour", why_causes[cause].colour);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_incidents(struct json *json, const struct report *report, uint64_t zero)
{
	json_array(json, "incidents");
	for (size_t i = 0; i < report->nr_incidents; i++) {
		const struct report_incident *incident = &report->incidents[i];

		json_object(json, NULL);
		json_i64(json, "start", (int64_t)(incident->start - zero));
		json_i64(json, "end", (int64_t)(MAX(incident->end, incident->start) - zero));
		data_text(json, "culprit", incident->culprit);
		json_u64(json, "victims", incident->victims);
		json_u64(json, "worst", incident->worst);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Times count from the page's start, since a script's numbers have only 53 bits. */
static void write_facts(struct json *json, const struct report *report,
			const struct report_source *source)
{
	json_object(json, NULL);
	json_u64(json, "length", MAX(source->end, source->start) - source->start);
	json_i64(json, "wallSeconds", page_wall_start(source) / (int64_t)NS_PER_S);
	json_i64(json, "wallNs", page_wall_start(source) % (int64_t)NS_PER_S);
	if (json_known(json, "sinceBegan", source->began))
		json_i64(json, "sinceBegan", (int64_t)(source->start - source->began));
	json_bool(json, "onlySlow", source->only_slow);
	data_text(json, "command", source->command);
	json_u64(json, "rows", report->rows.count);
	json_u64(json, "mergedNs", 1ULL << report->rows.time_bits);
	json_u64(json, "counts", report->nr_counts);
	json_array(json, "countedServices");
	for (uint32_t id = 1; id <= report->counted_services.count; id++)
		data_text(json, NULL, intern_key(&report->counted_services, id));
	json_end_array(json);
	write_causes(json);
	write_kinds(json, &report->kinds);
	write_results(json, &report->results);
	write_incidents(json, report, source->start);
	paths_write(&report->paths, json);
	json_end_object(json);
}

static void pack_counts(const struct report *report, uint64_t zero, struct out *columns)
{
	const struct report_count *at = report->counts;
	const size_t count = report->nr_counts;

	for (size_t i = 0; i < count; i++)
		data_difference(columns, at[i].start, i ? at[i - 1].start : zero);
	for (size_t i = 0; i < count; i++)
		proto_varint(columns, at[i].end > at[i].start ? at[i].end - at[i].start : 1);
	for (size_t i = 0; i < count; i++)
		proto_varint(columns, at[i].least);
	/* 0 stands for no bound. */
	for (size_t i = 0; i < count; i++)
		proto_varint(columns,
			     at[i].most == REPORT_NO_BOUND ? 0 : MAX(at[i].most, at[i].least + 1));
	for (size_t i = 0; i < count; i++)
		proto_varint(columns, at[i].count);
	for (size_t i = 0; i < count; i++) {
		const char *name = at[i].service;

		proto_varint(columns,
			     intern_find(&report->counted_services, name, strlen(name)) - 1);
	}
}

static void write_data(struct report *report, const struct report_source *source, struct out *out)
{
	struct out data;

	out_memory(&data);
	write_facts(&(struct json){ .out = &data }, report, source);
	data_write_json(out, "facts", &data);
	out_reset(&data);
	request_rows_pack(&report->rows, source->start, &data);
	pack_counts(report, source->start, &data);
	data_write_columns(out, "columns", &data);
	out_close(&data);
}

void report_write(struct report *report, const struct report_source *source, struct out *out)
{
	const bool any = report->rows.count || report->nr_counts || report->nr_incidents;

	page_begin(out, source, any);
	if (any)
		write_data(report, source, out);
	page_end(out, source);
}

void report_free(struct report *report)
{
	request_rows_free(&report->rows);
	paths_free(&report->paths);
	intern_free(&report->kinds);
	intern_free(&report->results);
	intern_free(&report->counted_services);
	intern_free(&report->culprits);
	free(report->counts);
	free(report->incidents);
	out_close(&report->key);
	free(report);
}
