/* SPDX-License-Identifier: MIT */
/* Writes explained requests as the spans of an ExportTraceServiceRequest. */
#ifndef ETAP_EXPORT_OTLP_SPANS_H
#define ETAP_EXPORT_OTLP_SPANS_H

#include "export/otlp/conventions.h"
#include "trace/loss.h"

struct otlp_machine {
	const char *host, *boot_id, *kernel;
	const char *version; /* of ETAP */
	uint64_t capture; /* with the boot's id, it tells these requests' numbers from any others */
};

struct otlp_span {
	const struct why_request *request;
	int64_t start; /* in nanoseconds since 1970 */
	struct otlp_place place; /* of its server; of its client, if the server is not known */
	const char *traceparent; /* as why_traceparent() gives it, or NULL */
	/* A watcher's, as in struct verdict. */
	uint64_t took, usual, alike;
	bool is_interim; /* another span may follow for the same request, so its id is its own */
};

struct otlp_spans {
	struct otlp_encoder encoder;
	struct otlp_machine machine;
	struct trace_losses losses; /* the caller's to set; a scope gets them as it ends */
	struct out words;
	uint64_t seed;
	struct why_who service; /* of the open resource */
	bool has_resource;
};

/* The texts of @machine must outlive @spans. */
void otlp_spans_init(struct otlp_spans *spans, struct out *out, enum otlp_encoding encoding,
		     const struct otlp_machine *machine);
void otlp_spans_free(struct otlp_spans *spans);

/* One request, which in JSON is one line. Another may follow. */
void otlp_spans_begin(struct otlp_spans *spans);
void otlp_spans_add(struct otlp_spans *spans, const struct otlp_span *span);
void otlp_spans_end(struct otlp_spans *spans);

#endif
