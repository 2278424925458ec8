/* SPDX-License-Identifier: MIT */
/* A point in time as the user typed it: the value of --from, --to, --since and --until. */
#ifndef ETAP_UTIL_MOMENT_H
#define ETAP_UTIL_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

struct moment {
	enum moment_kind {
		MOMENT_UNSET,
		MOMENT_WALL, /* ns since 1970 */
		MOMENT_OF_DAY, /* ns since midnight, on a day that the records decide */
		MOMENT_OFFSET, /* ns since the start of the records */
		MOMENT_NUMBER, /* a bare number: ns by the clock of the records */
	} kind;
	int64_t ns;
	int64_t whole; /* of a MOMENT_NUMBER without a fraction, the number itself; else 0 */
	int64_t as_spy; /* of a bare number with two decimals, its ns if it is microseconds; else 0 */
	bool zoned; /* a MOMENT_OF_DAY has its own offset from UTC, which ns takes into account */
	const char *text; /* as typed */
};

/* What a length of time without + or "ago", such as 2h, counts from. */
enum moment_origin {
	MOMENT_FROM_START,
	MOMENT_BACK_FROM_NOW
};

/* The records in which a moment is to be found. */
struct moment_frame {
	uint64_t start; /* by their clock */
	int64_t wall; /* the same instant, in ns since 1970 */
	uint64_t end; /* by their clock; 0 if it is not known */
};

/* Returns 0, -EINVAL, or -EDOM as parse_duration() does. @now is in ns since 1970. */
int moment_parse(struct moment *moment, const char *text, enum moment_origin origin, int64_t now);
/* The same at the present time, or a usage error that shows the forms. */
struct moment cli_moment(const char *option, const char *text, enum moment_origin origin);
/*
 * The moment by the clock of @frame's records; 0 if it is before that clock's beginning. Prints a
 * note if it takes a number for microseconds.
 */
uint64_t moment_place(const struct moment *moment, const struct moment_frame *frame);
/*
 * In ns since 1970, for records that have only the wall clock; at least 1, or 0 if it is unset.
 * A moment that needs a recording is a usage error.
 */
int64_t moment_wall(const struct moment *moment);

#endif
