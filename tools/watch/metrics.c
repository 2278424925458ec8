// SPDX-License-Identifier: MIT
/* Names each count, and labels those of services. */
#include "watch/metrics.h"

#include "trace/clock.h"
#include "watch/rules.h"

/* The bounds of the histogram are 125 microseconds and its doubles, up to 16 seconds. */
#define FIRST_BOUND 12
#define BOUND_EVERY 4
#define LAST_BOUND 80

#define LATENCY "etap_request_duration_seconds"
#define SLOW_SECONDS "etap_slow_seconds_total"
#define THRESHOLD "etap_slow_threshold_seconds"

struct metric {
	const char *name, *help;
	size_t offset; /* of a uint64_t, which is nanoseconds if the name has "seconds" */
};

/* clang-format off */
#define AT(member) offsetof(struct service_counts, member)
static const struct metric of_services[] = {
	{ "etap_slow_requests_total", "Answered requests that were past the threshold.", AT(slow) },
	{ "etap_explained_requests_total", "Slow requests that have a verdict.", AT(explained) },
	{ "etap_unanswered_requests_total", "Explained requests with no reply by then.", AT(unanswered) },
	{ "etap_multiplexed_requests_total", "Requests whose latency is a guess, as calls overlap on their connection.", AT(multiplexed) },
};
#undef AT

#define AT(member) offsetof(struct overview, member)
static const struct metric of_daemon[] = {
	{ "etap_windows_total", "Windows of the buffers that were explained.", AT(windows) },
	{ "etap_failed_windows_total", "Windows that could not be explained.", AT(failed_windows) },
	{ "etap_lost_records_total", "Records that explained windows lacked.", AT(lost_records) },
	{ "etap_missed_notices_total", "Deadlines and late replies that the module had no room for.", AT(missed) },
	{ "etap_over_budget_total", "Late requests that were passed over to keep to the budget.", AT(over_budget) },
	{ "etap_unsaved_verdicts_total", "Verdicts that could not be stored.", AT(unsaved_verdicts) },
	{ "etap_samples_total", "Samples that the profiler took.", AT(samples) },
	{ "etap_lost_samples_total", "Samples that the profiler lost.", AT(lost_samples) },
	{ "etap_pushed_spans_total", "Spans that the collector accepted.", AT(pushed_spans) },
	{ "etap_dropped_spans_total", "Spans that the collector refused, or that waited too long.", AT(dropped_spans) },
	{ "etap_cpu_seconds_total", "CPU time of etapd and its children.", AT(cpu_ns) },
	{ "etap_resident_bytes", "Memory of etapd, without the buffers.", AT(resident_bytes) },
	{ "etap_buffer_bytes", "The module's buffers, of all CPUs.", AT(buffer_bytes) },
	{ "etap_database_bytes", "Stored verdicts and windows.", AT(database_bytes) },
};
#undef AT
/* clang-format on */

#define for_each_service(service, overview)                               \
	for (const struct service_counts *service = (overview)->services; \
	     (service) && (service) < (overview)->services + (overview)->nr_services; (service)++)

static void put_heading(struct out *out, const char *name, const char *help)
{
	const char *type = !strcmp(name, LATENCY) ? "histogram" :
			   strstr(name, "_total") ? "counter" :
						    "gauge";

	out_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_label(struct out *out, const char *key, const char *value)
{
	struct out text;

	out_memory(&text);
	out_text(&text, value);
	out_printf(out, "%s=\"", key);
	for (const char *c = out_string(&text); *c; c++) {
		if (*c == '"' || *c == '\\')
			out_char(out, '\\');
		out_char(out, *c);
	}
	out_char(out, '"');
	out_close(&text);
}

/* Leaves the braces open. */
static void begin_series(struct out *out, const char *name, const struct service_counts *service)
{
	out_printf(out, "%s{", name);
	put_label(out, "service", service->name);
	put_label(out, ",address", service->address);
	put_label(out, ",side", service->outgoing ? "client" : "server");
}

static void put_value(struct out *out, const char *before, uint64_t value, bool is_time)
{
	out_str(out, before);
	if (is_time)
		out_double(out, (double)value / NS_PER_S);
	else
		out_u64(out, value);
	out_char(out, '\n');
}

static void put_histogram(struct out *out, const struct service_counts *service)
{
	uint64_t below = 0;

	for (unsigned int i = 0; i < ETAP_LATENCY_BUCKETS; below += service->buckets[i++]) {
		if (i < FIRST_BOUND || i > LAST_BOUND || i % BOUND_EVERY)
			continue;
		begin_series(out, LATENCY "_bucket", service);
		out_printf(out, ",le=\"%g\"", (double)etap_bucket_start(i) / NS_PER_S);
		put_value(out, "} ", below, false);
	}
	begin_series(out, LATENCY "_bucket", service);
	put_value(out, ",le=\"+Inf\"} ", below, false);
	begin_series(out, LATENCY "_sum", service);
	put_value(out, "} ", service->total_ns, true);
	begin_series(out, LATENCY "_count", service);
	put_value(out, "} ", below, false);
}

/* A series that began only with its first incident would hide that from rate(). */
static void put_causes(struct out *out, const struct service_counts *service)
{
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		begin_series(out, SLOW_SECONDS, service);
		put_label(out, ",cause", why_cause_name(cause));
		put_value(out, "} ", service->spent[cause], true);
	}
}

static uint64_t value_of(const struct metric *metric, const void *counts)
{
	return *(const uint64_t *)((const char *)counts + metric->offset);
}

static void put_services(struct out *out, const struct overview *overview)
{
	put_heading(out, LATENCY, "From a request to the first byte of its reply.");
	for_each_service(service, overview)
		put_histogram(out, service);
	for (size_t i = 0; i < sizeof(of_services) / sizeof(*of_services); i++) {
		put_heading(out, of_services[i].name, of_services[i].help);
		for_each_service(service, overview) {
			begin_series(out, of_services[i].name, service);
			put_value(out, "} ", value_of(&of_services[i], service), false);
		}
	}
	put_heading(out, SLOW_SECONDS, "Where the explained requests spent their time.");
	for_each_service(service, overview)
		if (service->threshold != OVER_OFF)
			put_causes(out, service);
	put_heading(out, THRESHOLD, "The latency from which a request is slow.");
	for_each_service(service, overview) {
		if (service->threshold == OVER_OFF)
			continue;
		begin_series(out, THRESHOLD, service);
		put_value(out, "} ", service->threshold, true);
	}
}

void metrics_write(struct out *out, const struct overview *overview)
{
	put_heading(out, "etap_build_info", "The version of ETAP.");
	out_str(out, "etap_build_info{version=\"" ETAP_VERSION "\"} 1\n");
	put_heading(out, "etap_watching", "1 while requests are being watched.");
	put_value(out, "etap_watching ", !overview->trouble, false);
	put_services(out, overview);
	for (size_t i = 0; i < sizeof(of_daemon) / sizeof(*of_daemon); i++) {
		put_heading(out, of_daemon[i].name, of_daemon[i].help);
		out_str(out, of_daemon[i].name);
		put_value(out, " ", value_of(&of_daemon[i], overview),
			  strstr(of_daemon[i].name, "seconds"));
	}
}
