// SPDX-License-Identifier: MIT
/* The table of links between machines, their clocks, and the machines that are missing. */
#include "print/why/machines.h"

#include <stdlib.h>

#include "trace/clock.h"
#include "util/xtable.h"

#define MAX_ROWS 20
#define MAX_NAMED 5
/* Clocks that NTP keeps are closer than this. */
#define NOTABLY_OFF (100 * NS_PER_MS)

static void print_link(struct out *out, const struct machines_link *link)
{
	const struct histogram *wire = &link->wire;

	out_printf(
		out, "%8s %8s %8s %9s %9s %8s  ", COUNT(link->calls), COUNT(link->joined),
		COUNT(link->guessed), wire->count ? DURATION(histogram_percentile(wire, 50)) : "-",
		wire->count ? DURATION(wire->max) : "-", link->joined ? COUNT(link->resent) : "-");
	out_text(out, link->client);
	out_str(out, " -> ");
	out_text(out, link->server ?: "");
	out_str(out, link->server ? ", " : "");
	out_text(out, link->name);
	out_char(out, '\n');
}

void words_clocks(struct out *out, const struct machines *machines)
{
	unsigned int named = 0;

	for (unsigned int i = 1; i < machines_count(machines); i++) {
		int64_t ahead;

		if (!machines_clock(machines, i, &ahead) || llabs(ahead) < (int64_t)NOTABLY_OFF ||
		    ++named > MAX_NAMED)
			continue;
		out_str(out, named == 1 ? "By the clock of " : ", ");
		out_text(out, named == 1 ? machines_host(machines, 0) : "");
		out_str(out, named == 1 ? ", " : "");
		out_text(out, machines_host(machines, i));
		out_printf(out, " is %s %s", DURATION(llabs(ahead)),
			   ahead > 0 ? "ahead" : "behind");
	}
	if (named > MAX_NAMED)
		out_printf(out, ", and %u more are off", named - MAX_NAMED);
	out_str(out, named ? "." : "");
}

struct missing {
	const char *address;
	uint64_t calls, waited;
};

static int longest_wait_first(const void *left, const void *right)
{
	const struct missing *a = left, *b = right;

	return (a->waited < b->waited) - (a->waited > b->waited) ?: strcmp(a->address, b->address);
}

/* Returns how many there are. Equal addresses are one text. */
static size_t find_missing(const struct machines_link *links, size_t nr_links,
			   struct missing *missing)
{
	struct map places = { 0 }, recorded = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < nr_links; i++)
		if (links[i].server)
			xmap_insert(&recorded, (uintptr_t)links[i].address);
	for (const struct machines_link *link = links; link < links + nr_links; link++) {
		struct map_slot *place;

		if (!link->address || map_find(&recorded, (uintptr_t)link->address))
			continue;
		place = xmap_insert(&places, (uintptr_t)link->address);
		place->value = place->value ?: ++count;
		missing[place->value - 1].address = link->address;
		missing[place->value - 1].calls += link->calls;
		missing[place->value - 1].waited += link->waited;
	}
	qsort(missing, count, sizeof(*missing), longest_wait_first);
	map_free(&places);
	map_free(&recorded);
	return count;
}

void words_missing(struct out *out, const struct machines *machines)
{
	size_t nr_links;
	const struct machines_link *links = machines_links(machines, &nr_links);
	struct missing *missing = xcalloc(nr_links + 1, sizeof(*missing));
	const size_t count = find_missing(links, nr_links, missing);

	for (size_t i = 0; i < count && i < MAX_NAMED; i++) {
		out_str(out, i ? "; " : "Record next: ");
		out_text(out, missing[i].address);
		out_printf(out, ", for which %s call%s waited %s", COUNT(missing[i].calls),
			   missing[i].calls == 1 ? "" : "s", DURATION(missing[i].waited));
	}
	if (count > MAX_NAMED)
		out_printf(out, "; and %s more", COUNT(count - MAX_NAMED));
	out_str(out, count ? "." : "");
	free(missing);
}

static void print_line(struct out *out, const struct machines *machines,
		       void (*words)(struct out *out, const struct machines *machines))
{
	const uint64_t before = out_offset(out);

	words(out, machines);
	out_str(out, out_offset(out) > before ? "\n" : "");
}

void print_links(struct out *out, const struct machines *machines)
{
	size_t count;
	const struct machines_link *links = machines_links(machines, &count);

	if (!count) {
		out_str(out, "\nNone of these machines called another.\n");
		return;
	}
	out_printf(out, "\nBetween machines\n%8s %8s %8s %9s %9s %8s  link\n", "calls", "joined",
		   "guessed", "wire p50", "wire max", "resent");
	for (size_t i = 0; i < count && i < MAX_ROWS; i++)
		print_link(out, &links[i]);
	if (count > MAX_ROWS)
		out_printf(out, "%10sand %s more\n", "", COUNT(count - MAX_ROWS));
	print_line(out, machines, words_clocks);
	print_line(out, machines, words_missing);
}
