// SPDX-License-Identifier: MIT
/* Finds the word that was meant, for "did you mean". */
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "util/cli.h"

#define LONGEST 80

/* Insertions, deletions, changes and swaps of neighbours count 1 each; letter case is free. */
static unsigned int edit_distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	unsigned char cost[LONGEST + 1][LONGEST + 1];

	if (rows > LONGEST || columns > LONGEST)
		return UINT_MAX;
#define SAME(i, j) (tolower((unsigned char)a[(i)-1]) == tolower((unsigned char)b[(j)-1]))
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			int best;

			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = MIN(best, cost[i - 1][j - 1] + !SAME(i, j));
			if (i > 1 && j > 1 && SAME(i, j - 1) && SAME(i - 1, j))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void cli_suggest(struct cli_suggestion *suggestion, const char *candidate)
{
	size_t size = strlen(suggestion->typed);
	unsigned int allowed = size < 5 ? 1 : size < 10 ? 2 : 3;
	unsigned int distance = edit_distance(suggestion->typed, candidate);

	if (distance > allowed) {
		if (size < 3 || strncasecmp(suggestion->typed, candidate, size))
			return;
		distance = allowed + 1;
	}
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

const char *cli_closest(const char *typed, const char *const words[])
{
	struct cli_suggestion suggestion = { .typed = typed };

	for (; *words; words++)
		cli_suggest(&suggestion, *words);
	return suggestion.best;
}
