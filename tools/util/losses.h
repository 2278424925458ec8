/* SPDX-License-Identifier: MIT */
/* The one way to say what was lost, in text and in JSON. */
#ifndef ETAP_UTIL_LOSSES_H
#define ETAP_UTIL_LOSSES_H

#include "trace/loss.h"
#include "util/json.h"

#define LOSSES_SIZE 768

/* "0 records lost", or each kind that there is: "52 samples lost, 3 sends forgotten". */
const char *format_losses(char text[LOSSES_SIZE], const struct trace_losses *losses);
#define LOSSES(losses) format_losses((char[LOSSES_SIZE]){ 0 }, losses)
/* After a count of records: "0 lost" or "12 lost", and as above if anything else is missing. */
const char *format_losses_briefly(char text[LOSSES_SIZE], const struct trace_losses *losses);
#define LOSSES_BRIEFLY(losses) format_losses_briefly((char[LOSSES_SIZE]){ 0 }, losses)
/* The member "losses": an object with each kind that there is, so {} if nothing was lost. */
void json_losses(struct json *json, const struct trace_losses *losses);
/* What a loss of this kind does to the answers. */
const char *loss_effect(enum trace_loss kind);

#endif
