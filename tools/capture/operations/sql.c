// SPDX-License-Identifier: MIT
/*
 * Takes the literals and comments out of a statement. Only names, keywords and punctuation pass.
 * Where a server's settings decide what is a literal, the text ends.
 */
#include "capture/operations/sql.h"

#include <strings.h>

#include "util/alloc.h"

struct lexer {
	const uint8_t *start, *at, *end;
	struct text *text;
	struct sql_literals *literals;
	enum sql_dialect dialect;
	const char *verb; /* of the present statement, or NULL before it */
	struct view word; /* the latest token, if that was a word */
	bool cut, in_doubt;
	bool spaced; /* space or a comment lies before the next token */
	bool after_value; /* so a minus is no sign */
	bool in_list; /* of IN or ARRAY */
	bool hides_words; /* they are a setting's value */
	unsigned int depth;
	size_t row_start, last_row_start, last_row_end; /* of outermost parentheses, in the text */
};

static struct word_list verbs = {
	.words =
		"ABORT ALTER ANALYZE BEGIN CALL CHANGE CHECK CHECKPOINT CHECKSUM CLOSE CLUSTER COMMENT "
		"COMMIT COPY CREATE DEALLOCATE DECLARE DELETE DESC DESCRIBE DISCARD DO DROP END EXECUTE "
		"EXPLAIN FETCH FLUSH GRANT HANDLER IMPORT INSERT INSTALL KILL LISTEN LOAD LOCK MERGE "
		"MOVE NOTIFY OPTIMIZE PREPARE PURGE REASSIGN REFRESH REINDEX RELEASE RENAME REPAIR "
		"REPLACE RESET REVOKE ROLLBACK SAVEPOINT SECURITY SELECT SET SHOW START STOP TABLE "
		"TRUNCATE UNLISTEN UNLOCK UPDATE USE VACUUM VALUES WITH XA"
};

static bool starts_word(uint8_t byte)
{
	return (uint8_t)((byte | 0x20) - 'a') < 26 || byte == '_' || byte >= 0x80;
}

static bool is_in_word(uint8_t byte)
{
	return starts_word(byte) || is_digit(byte) || byte == '$';
}

static uint8_t peek(const struct lexer *lexer, size_t ahead)
{
	return ahead < (size_t)(lexer->end - lexer->at) ? lexer->at[ahead] : 0;
}

static bool is_keyword(struct view word, const char *keyword)
{
	return word.size == strlen(keyword) &&
	       !strncasecmp((const char *)word.data, keyword, word.size);
}

static bool verb_is(const struct lexer *lexer, const char *verb)
{
	return lexer->verb && !strcmp(lexer->verb, verb);
}

static void put(struct lexer *lexer, const void *token, size_t size, bool is_value)
{
	if (lexer->spaced && lexer->text->size)
		text_add(lexer->text, " ", 1);
	text_add(lexer->text, token, size);
	lexer->spaced = false;
	lexer->after_value = is_value;
	lexer->word.size = 0;
}

/* A list of any length is one kind of request. */
static void put_literal(struct lexer *lexer)
{
	struct text *text = lexer->text;

	if (lexer->in_list && text->size > 2 && !memcmp(text->data + text->size - 2, "?,", 2)) {
		text->size -= 2;
		lexer->spaced = false;
	}
	put(lexer, "?", 1, true);
}

static void give_up(struct lexer *lexer)
{
	lexer->in_doubt = true;
	lexer->at = lexer->end;
}

/* Whether a backslash escapes the quote after it depends on settings, and on the character set. */
static void skip_quoted(struct lexer *lexer)
{
	const uint8_t quote = *lexer->at;

	do {
		const uint8_t *close = memchr(lexer->at + 1, quote, lexer->end - lexer->at - 1);

		if (!close || close[-1] == '\\') {
			give_up(lexer);
			return;
		}
		lexer->at = close + 1;
	} while (peek(lexer, 0) == quote);
}

static void note_literal(struct lexer *lexer, const uint8_t *start)
{
	struct sql_literals *literals = lexer->literals;

	if (literals->count < ARRAY_SIZE(literals->at) && !lexer->in_doubt)
		literals->at[literals->count++] =
			(struct sql_literal){ start - lexer->start, lexer->at - lexer->start,
					      !lexer->after_value &&
						      (start == lexer->start || start[-1] != '-') };
}

static void take_string(struct lexer *lexer)
{
	const uint8_t *start = lexer->at;

	skip_quoted(lexer);
	if (*start == '\'')
		note_literal(lexer, start);
	put_literal(lexer);
}

static bool is_ascii_name(const uint8_t *name, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (name[i] >= 0x80 || !is_in_word(name[i]))
			return false;
	return true;
}

static void take_quoted_name(struct lexer *lexer)
{
	const uint8_t *start = lexer->at;

	skip_quoted(lexer);
	if (!lexer->in_doubt && !lexer->hides_words &&
	    is_ascii_name(start + 1, lexer->at - start - 2))
		put(lexer, start, lexer->at - start, true);
	else
		put_literal(lexer);
}

/* Also hex, exponents and MySQL's names that start with a digit. */
static void take_number(struct lexer *lexer)
{
	const uint8_t *start = lexer->at;
	bool is_whole = *start != '.';

	for (lexer->at++; is_in_word(peek(lexer, 0)) || peek(lexer, 0) == '.'; lexer->at++) {
		is_whole &= is_digit(*lexer->at);
		if ((*lexer->at | 0x20) == 'e' && (peek(lexer, 1) == '-' || peek(lexer, 1) == '+'))
			lexer->at++;
	}
	if (is_whole)
		note_literal(lexer, start);
	put_literal(lexer);
}

/* PostgreSQL: $1, or $TAG$text$TAG$. */
static void take_dollar(struct lexer *lexer)
{
	const uint8_t *close = NULL;
	size_t tag = 1;

	if (is_digit(peek(lexer, 1))) {
		for (lexer->at++; is_digit(peek(lexer, 0));)
			lexer->at++;
		put_literal(lexer);
		return;
	}
	while (is_in_word(peek(lexer, tag)) && peek(lexer, tag) != '$')
		tag++;
	if (peek(lexer, tag++) == '$')
		close = memmem(lexer->at + tag, lexer->end - lexer->at - tag, lexer->at, tag);
	if (close)
		lexer->at = close + tag;
	else
		give_up(lexer);
	put_literal(lexer);
}

/* A password may be written as a name, if only by mistake. */
static bool precedes_password(const struct lexer *lexer, struct view word)
{
	if (!is_keyword(word, "PASSWORD") && !is_keyword(word, "IDENTIFIED") &&
	    !is_keyword(word, "MASTER_PASSWORD") && !is_keyword(word, "SOURCE_PASSWORD"))
		return false;
	return !verb_is(lexer, "SELECT") && !verb_is(lexer, "INSERT") &&
	       !verb_is(lexer, "UPDATE") && !verb_is(lexer, "DELETE") && !verb_is(lexer, "WITH");
}

static void take_word_token(struct lexer *lexer)
{
	struct view word = { .data = lexer->at };
	bool is_whole, is_value;

	while (is_in_word(peek(lexer, 0)))
		lexer->at++;
	word.size = lexer->at - word.data;
	/* E'', N'', X'' and B''. */
	if (word.size == 1 && peek(lexer, 0) == '\'')
		return;
	is_whole = !lexer->cut || lexer->at < lexer->end;
	if (is_whole && !lexer->verb)
		lexer->verb = word_find_any_case(&verbs, word.data, word.size);
	if (!is_whole || !lexer->verb) {
		give_up(lexer);
		return;
	}
	is_value = lexer->hides_words || is_keyword(word, "TRUE") || is_keyword(word, "FALSE");
	if (is_value || !is_ascii_name(word.data, word.size)) {
		put_literal(lexer);
		return;
	}
	put(lexer, word.data, word.size, true);
	lexer->word = word;
	lexer->hides_words = is_keyword(word, "TO") && verb_is(lexer, "SET");
	if (precedes_password(lexer, word))
		give_up(lexer);
}

static void skip_line(struct lexer *lexer)
{
	/* PostgreSQL ends a comment at a carriage return too. */
	while (lexer->at < lexer->end && *lexer->at != '\n' &&
	       (*lexer->at != '\r' || lexer->dialect == SQL_MYSQL))
		lexer->at++;
	lexer->spaced = true;
}

/* PostgreSQL's nest. MySQL runs what is in some, so a string in those may hold the end's two bytes. */
static void skip_comment(struct lexer *lexer)
{
	const bool is_run =
		lexer->dialect == SQL_MYSQL &&
		(peek(lexer, 2) == '!' || peek(lexer, 2) == 'M' || peek(lexer, 2) == '+');
	unsigned int depth = 1;

	for (lexer->at += 2; depth && lexer->at < lexer->end;) {
		const uint8_t byte = *lexer->at, next = peek(lexer, 1);

		if (is_run && (byte == '\'' || byte == '"' || byte == '`')) {
			give_up(lexer);
		} else if (byte == '*' && next == '/') {
			depth--;
			lexer->at += 2;
		} else if (byte == '/' && next == '*' && lexer->dialect == SQL_POSTGRES) {
			depth++;
			lexer->at += 2;
		} else {
			lexer->at++;
		}
	}
	lexer->spaced = true;
}

/* An INSERT of any number of like rows is one kind of request. */
static void end_row(struct lexer *lexer)
{
	struct text *text = lexer->text;
	const size_t size = text->size - lexer->row_start;
	const bool follows = lexer->last_row_end && lexer->row_start <= lexer->last_row_end + 2 &&
			     text->data[lexer->last_row_end] == ',';

	if (follows && !text->full && size == lexer->last_row_end - lexer->last_row_start &&
	    !memcmp(text->data + lexer->row_start, text->data + lexer->last_row_start, size)) {
		text->size = lexer->last_row_end;
	} else {
		lexer->last_row_start = lexer->row_start;
		lexer->last_row_end = text->size;
	}
}

static void take_punctuation(struct lexer *lexer)
{
	const uint8_t byte = *lexer->at++;
	const bool opens = byte == '(' || byte == '[', closes = byte == ')' || byte == ']';

	if (opens || closes)
		lexer->in_list = opens && (is_keyword(lexer->word, "IN") ||
					   is_keyword(lexer->word, "ARRAY"));
	if (byte <= ' ' || byte > '~' || byte == '\\' || (!lexer->verb && !opens && byte != ';')) {
		give_up(lexer);
		return;
	}
	put(lexer, &byte, 1, closes);
	if (byte == '(' && !lexer->depth++)
		lexer->row_start = lexer->text->size - 1;
	else if (byte == ')' && lexer->depth && !--lexer->depth)
		end_row(lexer);
	else if (byte == '=')
		lexer->hides_words = verb_is(lexer, "SET");
	if (byte == ';') {
		lexer->verb = NULL;
		lexer->hides_words = false;
	}
}

static bool starts_line_comment(const struct lexer *lexer)
{
	if (lexer->dialect == SQL_MYSQL && *lexer->at == '#')
		return true;
	return *lexer->at == '-' && peek(lexer, 1) == '-' &&
	       (lexer->dialect == SQL_POSTGRES || peek(lexer, 2) <= ' ');
}

static bool starts_number(const struct lexer *lexer)
{
	const bool is_sign_or_point = *lexer->at == '-' || *lexer->at == '.';

	return is_digit(*lexer->at) ||
	       (is_sign_or_point && is_digit(peek(lexer, 1)) && !lexer->after_value);
}

static void take_token(struct lexer *lexer)
{
	const uint8_t byte = *lexer->at;

	if (byte == ' ' || (byte >= '\t' && byte <= '\r')) {
		lexer->at++;
		lexer->spaced = true;
	} else if (starts_word(byte)) {
		take_word_token(lexer);
	} else if (starts_number(lexer)) {
		take_number(lexer);
	} else if (byte == '\'' || (byte == '"' && lexer->dialect == SQL_MYSQL)) {
		take_string(lexer);
	} else if (byte == (lexer->dialect == SQL_MYSQL ? '`' : '"')) {
		take_quoted_name(lexer);
	} else if (byte == '$') {
		take_dollar(lexer);
	} else if (byte == '?' && lexer->dialect == SQL_MYSQL) {
		lexer->at++;
		put_literal(lexer);
	} else if (starts_line_comment(lexer)) {
		skip_line(lexer);
	} else if (byte == '/' && peek(lexer, 1) == '*') {
		skip_comment(lexer);
	} else {
		take_punctuation(lexer);
	}
}

void sql_normalise_noting(struct text *text, struct view sql, enum sql_dialect dialect,
			  struct sql_literals *literals)
{
	struct lexer lexer = { .start = sql.data,
			       .at = sql.data,
			       .literals = literals,
			       .end = sql.data + sql.size,
			       .text = text,
			       .dialect = dialect,
			       .cut = sql.cut };
	bool is_sql = false;

	text_clear(text);
	while (lexer.at < lexer.end && !text->full) {
		take_token(&lexer);
		is_sql |= !!lexer.verb;
	}
	while (text->size &&
	       (text->data[text->size - 1] == ';' || text->data[text->size - 1] == ' '))
		text->size--;
	if (!is_sql)
		text_clear(text);
	else if (lexer.cut || lexer.in_doubt)
		text_add_string(text, " ...");
}

void sql_normalise(struct text *text, struct view sql, enum sql_dialect dialect)
{
	sql_normalise_noting(text, sql, dialect, &(struct sql_literals){ 0 });
}
