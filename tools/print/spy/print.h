/* SPDX-License-Identifier: MIT */
/* Prints the lines and the summary of `etap spy`. */
#ifndef ETAP_PRINT_SPY_PRINT_H
#define ETAP_PRINT_SPY_PRINT_H

#include "analysis/messages/traffic.h"
#include "util/out.h"
#include "util/json.h"

struct spy_printer {
	struct out *out;
	struct trace *trace;
	uint64_t origin; /* times count from here */
	bool raw_timestamps, absolute_units, event_index, verbose;
};

void spy_print_header(const struct spy_printer *printer);
/* Both fit spy_options.line, with the printer as context. */
void spy_print_line(void *printer, const struct spy_line *line);
void spy_print_json(void *printer, const struct spy_line *line);

void traffic_print_table(struct out *out, const struct traffic *traffic);
void traffic_print_dot(struct out *out, const struct traffic *traffic);
void traffic_print_json(struct out *out, const struct traffic *traffic);

/* ---- Words that the printers, the exports and the report share ---- */

#define PARTY_TEXT_SIZE 64
/* "nginx (812)", "nginx (812)?", "kernel", "10.0.0.7:443" or "???". Untrusted. Returns @text. */
const char *party_text(char text[PARTY_TEXT_SIZE], const struct party *party);
#define PARTY(party) party_text((char[PARTY_TEXT_SIZE]){ 0 }, party)
/* The same for one side of a pair. */
const char *traffic_side(char text[PARTY_TEXT_SIZE], const struct traffic_key *key,
			 const struct party *side);
#define TRAFFIC_SIDE(key, side) traffic_side((char[PARTY_TEXT_SIZE]){ 0 }, key, &(key)->side)
/* {"kind": ..., "comm": ..., "pid": ..., "address": ..., "guessed": ...} */
void party_json(struct json *json, const char *key, const struct party *party);

const char *spy_type_name(enum spy_type type);
/* Fills @names with the words of a message's FLAGS column, and returns how many. */
#define SPY_MAX_FLAGS 8
int spy_flag_names(const struct spy_line *line, bool all, const char *names[SPY_MAX_FLAGS]);

#endif
