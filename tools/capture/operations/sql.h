/* SPDX-License-Identifier: MIT */
/* Statements of SQL as operations. */
#ifndef ETAP_CAPTURE_OPERATIONS_SQL_H
#define ETAP_CAPTURE_OPERATIONS_SQL_H

#include "capture/operations/protocol.h"

enum sql_dialect {
	SQL_POSTGRES,
	SQL_MYSQL
};

/* Where a statement has its first whole numbers, and its strings in single quotes. */
struct sql_literals {
	unsigned int count;
	struct sql_literal {
		uint16_t start, end;
		bool may_have_sign;
	} at[32];
};

/* sql.c */
/* Sets @text to the statement without its literals and comments. It is empty if this is no SQL. */
void sql_normalise(struct text *text, struct view sql, enum sql_dialect dialect);
/* Also adds to @literals. */
void sql_normalise_noting(struct text *text, struct view sql, enum sql_dialect dialect,
			  struct sql_literals *literals);

/* sql_cache.c */
/* The number of that text. */
uint32_t sql_id(struct conversation *conversation, struct view sql, enum sql_dialect dialect);
void sql_cache_free(struct sql_cache *cache);

#endif
