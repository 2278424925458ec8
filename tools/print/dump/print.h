/* SPDX-License-Identifier: MIT */
/* Prints records of any event as lines of text or JSON, from their definitions alone. */
#ifndef ETAP_PRINT_DUMP_PRINT_H
#define ETAP_PRINT_DUMP_PRINT_H

#include "util/out.h"
#include "trace/trace.h"

#define PRINT_JSON 0x1
#define PRINT_WALL 0x2 /* text: the date and time of day in place of monotonic seconds */

struct printer;

struct printer *printer_new(struct out *out, struct trace *trace, unsigned int flags);
/* The titles of the text form's columns. */
void printer_heading(const struct printer *printer);
void printer_record(struct printer *printer, const struct trace_record *record);
void printer_free(struct printer *printer);

#endif
