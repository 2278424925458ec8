// SPDX-License-Identifier: MIT
/* Prints a function's source with the samples of each line beside it. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/parse.h"
#include "print/prof/hotspots.h"

#define CONTEXT 4 /* lines before and after one with samples */
#define TAB 8

struct listing {
	struct out *out;
	FILE *file; /* or NULL */
	char *text;
	size_t capacity;
	uint64_t read; /* lines */
};

/* The path comes from a program's debug data, and may name anything. */
static FILE *open_plain(const char *path, struct stat *status)
{
	return !stat(path, status) && S_ISREG(status->st_mode) ? fopen(path, "re") : NULL;
}

/* Under --source-dir, ever shorter ends of the path are tried. */
static FILE *open_source(const char *path, const char *dir, struct stat *status)
{
	FILE *file = NULL;

	for (const char *end = path; dir && !file && end; end = strchr(end + 1, '/')) {
		char *whole = xasprintf("%s/%s", dir, end);

		file = open_plain(whole, status);
		free(whole);
	}
	return file ? file : open_plain(path, status);
}

static bool read_line(struct listing *listing, uint64_t line)
{
	for (; listing->file && listing->read < line; listing->read++)
		if (getline(&listing->text, &listing->capacity, listing->file) < 0)
			return false;
	return listing->file && line;
}

static void print_text(struct out *out, const char *text)
{
	for (size_t column = 0; *text && *text != '\r' && *text != '\n';) {
		size_t run = strcspn(text, "\t\r\n"), blanks;

		column += out_text_n(out, text, run);
		text += run;
		if (*text != '\t')
			continue;
		blanks = TAB - column % TAB;
		out_repeat(out, ' ', blanks);
		column += blanks;
		text++;
	}
}

static void print_line(struct listing *listing, uint64_t line, uint64_t samples, uint64_t total)
{
	bool known = read_line(listing, line);

	if (!total && !known)
		return;
	if (total)
		out_printf(listing->out, "%10" PRIu64 " %10" PRIu64, samples, total);
	else
		out_repeat(listing->out, ' ', 21);
	out_printf(listing->out, " %6" PRIu64 "  ", line);
	if (known)
		print_text(listing->out, listing->text);
	out_char(listing->out, '\n');
}

static void print_rows(struct listing *listing, const struct hot_row *row,
		       const struct hot_row *end)
{
	uint64_t next = 0;

	while (row < end) {
		uint64_t line = row->line, first = line > CONTEXT ? line - CONTEXT : 1;
		uint64_t samples = 0, total = 0;

		if (listing->file && next && first > next)
			out_printf(listing->out, "%28s\n", "...");
		for (next = next > first ? next : first; next < line; next++)
			print_line(listing, next, 0, 0);
		for (; row < end && row->line == line; row++) {
			samples += row->samples;
			total += row->total;
		}
		print_line(listing, line, samples, total);
		for (next = line + 1; next <= line + CONTEXT && (row == end || next < row->line);
		     next++)
			print_line(listing, next, 0, 0);
	}
}

void prof_print_source(struct out *out, const struct profile *profile,
		       const struct hot_table *table, const struct prof_style *style)
{
	const struct hot_row *row = table->rows, *last = row ? row + table->count : NULL, *end;

	for (; row < last; row = end) {
		struct listing listing = { .out = out };
		struct stat status;

		for (end = row; end < last && end->file == row->file;)
			end++;
		listing.file =
			row->file ? open_source(row->file, style->source_dir, &status) : NULL;
		if (!row->file)
			cli_warn(
				"no lines are known for %s in %s; build it with -g, or install its "
				"debug package, and profile again",
				row->symbol, row->image);
		else if (!listing.file)
			cli_warn("cannot read %s; say where the source is with --source-dir",
				 row->file);
		else if (profile->end && status.st_mtime > profile->end / (int64_t)NS_PER_S)
			cli_warn("%s is newer than the profile, so its lines may have moved",
				 row->file);
		out_printf(out, "%10s %10s %6s  ", "samples", "total", "line");
		out_text(out, row->file ? row->file : "[no source]");
		out_char(out, '\n');
		print_rows(&listing, row, end);
		if (listing.file)
			fclose(listing.file);
		free(listing.text);
	}
}
