/* SPDX-License-Identifier: MIT */
/* The ids of a span. Those of an exchange between machines are the same wherever they are worked out. */
#ifndef ETAP_EXPORT_OTLP_IDS_H
#define ETAP_EXPORT_OTLP_IDS_H

#include "export/otlp/spans.h"

/* What tells the numbers of one capture's requests from any others. */
uint64_t otlp_seed(const struct otlp_machine *machine);
/* Writes the span's own ids and flags, and a link to the span of its other end, if it has one. */
void otlp_write_ids(struct otlp_encoder *encoder, uint64_t seed, const struct otlp_span *span);

#endif
