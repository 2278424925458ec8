/* SPDX-License-Identifier: MIT */
/* Says what ETAP knows of a request under the names of OpenTelemetry's semantic conventions. */
#ifndef ETAP_EXPORT_OTLP_CONVENTIONS_H
#define ETAP_EXPORT_OTLP_CONVENTIONS_H

#include "analysis/why/request.h"
#include "export/otlp/encoder.h"

/* Where a process ran. The texts are as in struct trace_cgroup. */
struct otlp_place {
	const char *container, *container_id, *pod, *pod_namespace, *unit;
};

void otlp_span_name(struct out *out, const struct why_request *request);
/* Why the span has failed, or NULL. A server has not failed by refusing a bad request. */
const char *otlp_failure(const struct why_request *request);

/* Each adds to the open list of attributes. */
void otlp_describe_operation(struct otlp_encoder *encoder, const struct why_request *request);
void otlp_describe_place(struct otlp_encoder *encoder, const struct otlp_place *place);
/* One frame on each line, innermost first. Takes NULL too. */
void otlp_describe_stack(struct otlp_encoder *encoder, const char *key,
			 const struct why_stack *stack);

#endif
