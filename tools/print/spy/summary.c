// SPDX-License-Identifier: MIT
/* Prints who talks to whom: as a table, as a Graphviz graph, or as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <math.h>
#include <sys/param.h>

#include "util/xtable.h"
#include "print/spy/print.h"
#include "util/losses.h"

static const struct {
	const char *key;
	double percent;
} percentiles[] = { { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };

void traffic_print_table(struct out *out, const struct traffic *traffic)
{
	int from = 4, to = 2;

	for (size_t i = 0; i < traffic->count; i++) {
		from = MAX(from, (int)text_width(TRAFFIC_SIDE(&traffic->pairs[i].key, from)));
		to = MAX(to, (int)text_width(TRAFFIC_SIDE(&traffic->pairs[i].key, to)));
	}
	out_printf(out, "%-*s    %-*s  %-14s %11s %10s %9s %12s %9s %9s %9s\n", from, "From", to,
		   "To", "Channel", "Messages", "Bytes", "Unpaired", "Delivery p50", "p90", "p99",
		   "max");
	for (size_t n = 0; n < traffic->count; n++) {
		const struct traffic_pair *pair = &traffic->pairs[n];

		out_text_pad(out, TRAFFIC_SIDE(&pair->key, from), -from);
		out_str(out, " -> ");
		out_text_pad(out, TRAFFIC_SIDE(&pair->key, to), -to);
		out_printf(out, "  %-14s %11s %10s %9s   ", channel_type_name(pair->key.type),
			   COUNT(pair->messages), BYTESIZE(pair->bytes), COUNT(pair->unpaired));
		for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
			uint64_t ns = histogram_percentile(&pair->delivery, percentiles[i].percent);

			out_printf(out, " %9s", pair->delivery.count ? DURATION(ns) : "-");
		}
		out_char(out, '\n');
	}
	if (trace_losses_any(&traffic->losses))
		out_printf(out, "%s: the counts are lower bounds\n", LOSSES(&traffic->losses));
}

/* A guessed end is the same node as a sure one; it is the edge that is dashed. */
static uint32_t dot_node(struct out *out, struct intern *nodes, const struct traffic_key *key,
			 struct party side)
{
	char text[PARTY_TEXT_SIZE];
	uint32_t known = nodes->count, id;

	side.guessed = false;
	traffic_side(text, key, &side);
	id = xintern(nodes, text, strlen(text));
	if (id > known) {
		out_printf(out, "\tn%u [label=\"", id);
		out_dot(out, text);
		out_str(out, side.kind == PARTY_PROCESS ? "\"];\n" : "\", shape=ellipse];\n");
	}
	return id;
}

void traffic_print_dot(struct out *out, const struct traffic *traffic)
{
	struct intern nodes = { 0 };

	out_str(out, "digraph messages {\n"
		     "\trankdir=LR;\n"
		     "\tnode [shape=box, style=rounded, fontname=\"sans-serif\"];\n"
		     "\tedge [fontname=\"sans-serif\", fontsize=10];\n");
	if (trace_losses_any(&traffic->losses))
		out_printf(out, "\tlabel=\"%s: the counts are lower bounds\";\n",
			   LOSSES(&traffic->losses));
	for (size_t n = 0; n < traffic->count; n++) {
		const struct traffic_pair *pair = &traffic->pairs[n];
		uint32_t from = dot_node(out, &nodes, &pair->key, pair->key.from);
		uint32_t to = dot_node(out, &nodes, &pair->key, pair->key.to);

		out_printf(out, "\tn%u -> n%u [penwidth=%.1f, style=%s, label=\"%s: %s, %s", from,
			   to, 1 + log10(MAX(pair->messages, 1)) / 2,
			   pair->key.to.guessed ? "dashed" : "solid",
			   channel_type_name(pair->key.type), COUNT(pair->messages),
			   BYTESIZE(pair->bytes));
		if (pair->delivery.count)
			out_printf(out, "\\np50 %s, p99 %s",
				   DURATION(histogram_percentile(&pair->delivery, 50)),
				   DURATION(histogram_percentile(&pair->delivery, 99)));
		out_str(out, "\"];\n");
	}
	out_str(out, "}\n");
	intern_free(&nodes);
}

void traffic_print_json(struct out *out, const struct traffic *traffic)
{
	struct json *const json = &(struct json){ .out = out };

	for (size_t n = 0; n < traffic->count; n++) {
		const struct traffic_pair *pair = &traffic->pairs[n];

		json_object(json, NULL);
		party_json(json, "from", &pair->key.from);
		party_json(json, "to", &pair->key.to);
		json_text(json, "channel", channel_type_name(pair->key.type));
		json_u64(json, "messages", pair->messages);
		json_u64(json, "bytes", pair->bytes);
		json_u64(json, "unpaired", pair->unpaired);
		for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
			char key[16];

			snprintf(key, sizeof(key), "%s_ns", percentiles[i].key);
			if (json_known(json, key, pair->delivery.count))
				json_u64(json, key,
					 histogram_percentile(&pair->delivery,
							      percentiles[i].percent));
		}
		json_u64(json, "lost", traffic->lost);
		json_losses(json, &traffic->losses);
		json_end_object(json);
		json_end_line(json);
	}
}
