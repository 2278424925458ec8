/* SPDX-License-Identifier: MIT */
/* A span's fields as OTLP attributes. */
#ifndef ETAP_EXPORT_OTLP_FIELDS_H
#define ETAP_EXPORT_OTLP_FIELDS_H

#include "analysis/why/request.h"
#include "export/otlp/encoder.h"

/* Adds "etap.field.NAME" for each to the open list of attributes. Other requests have none. */
void otlp_fields(struct otlp_encoder *encoder, const struct why_request *request);

#endif
