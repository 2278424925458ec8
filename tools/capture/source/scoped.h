/* SPDX-License-Identifier: MIT */
/* Opens a source for an analysis that sees every record, and applies --from, --to and -p itself. */
#ifndef ETAP_CAPTURE_SOURCE_SCOPED_H
#define ETAP_CAPTURE_SOURCE_SCOPED_H

#include "analysis/scope.h"
#include "capture/source/source.h"

/* As source_open(). The stream goes on for @beyond nanoseconds after the scope's end. */
int scoped_open(struct source *source, struct scope *scope, uint64_t beyond);
/* Warns if --pid matched nothing. */
void scoped_explain(const struct source *source, const struct scope *scope);

#endif
