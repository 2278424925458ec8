// SPDX-License-Identifier: MIT
/* The parsers of operations, on what real clients and servers said: see tests/operations/capture. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/operations/rings.h"
#include "capture/operations/sql.h"
#include "fuzz/conversation.h"
#include "unit.h"
#include "util/alloc.h"

struct call {
	uint8_t flags;
	const uint8_t *data;
	size_t size;
};

struct capture {
	const char *name;
	char *bytes, *expected;
	struct call calls[256];
	size_t count, size;
};

static char *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "r");
	char *bytes = xcalloc(1, 1 << 16);

	ck_assert_msg(file, "%s is missing", path);
	*size = fread(bytes, 1, (1 << 16) - 1, file);
	fclose(file);
	return bytes;
}

static void for_each_capture(void (*check)(const struct capture *capture))
{
	char *pattern = xasprintf("%s/tests/operations/captures/*.calls", getenv("ROOT"));
	glob_t paths;

	ck_assert(!glob(pattern, 0, NULL, &paths) && paths.gl_pathc >= 18);
	for (char **path = paths.gl_pathv; *path; path++) {
		char *other = xasprintf("%.*sexpected", (int)(strlen(*path) - 5), *path);
		struct capture capture = { .name = basename(*path) };

		capture.expected = read_file(other, &capture.size);
		capture.bytes = read_file(*path, &capture.size);
		for (const uint8_t *at = (uint8_t *)capture.bytes;
		     at < (uint8_t *)capture.bytes + capture.size;
		     at += CALL_HEADER + capture.calls[capture.count++].size)
			capture.calls[capture.count] =
				(struct call){ at[0], at + CALL_HEADER, at[1] | at[2] << 8 };
		check(&capture);
		free(capture.bytes);
		free(capture.expected);
		free(other);
	}
	globfree(&paths);
	free(pattern);
}

/* Frees the listener, and gives its requests in the form of a file NAME.expected. */
static char *heard(struct listener *listener, bool all_end)
{
	size_t size;
	char *lines;
	FILE *out = open_memstream(&lines, &size);

	for (size_t i = 0; i < listener->count; i++) {
		const struct heard_request *request = &listener->requests[i];

		fprintf(out, "%s%s|%s%s%s%s%s\n", request->overlaps ? "+" : "", request->text,
			request->status, request->failed ? "!" : "",
			request->traceparent[0] ? "|" : "", request->traceparent,
			all_end && request->overlaps && !request->ended ? " has no end" : "");
	}
	fclose(out);
	listener_free(listener);
	ck_assert_pstr_eq(listener->fault, NULL);
	return lines;
}

/* Pieces have up to @most bytes; with @evenly, just so many. */
static void check_split(const struct capture *capture, uint8_t flags, size_t most, bool evenly)
{
	struct listener listener;
	char *lines;

	listener_start(&listener, NULL);
	for (const struct call *call = capture->calls; call < capture->calls + capture->count;
	     call++)
		for (size_t at = 0, size; at < call->size; at += size) {
			size = evenly ? most : 1 + unit_random() % most;
			size = size < call->size - at ? size : call->size - at;
			listener_call(&listener, call->flags ^ flags, call->data + at, size);
		}
	lines = heard(&listener, true);
	if (strcmp(lines, capture->expected) != 0) {
		fprintf(stderr, "%s in pieces of %zu gives\n%sand not\n%s", capture->name, most,
			lines, capture->expected);
		ck_abort();
	}
	free(lines);
}

static void check_splits(const struct capture *capture)
{
	check_split(capture, 0, CHUNK_MAX_KEPT, true);
	/* Inside TLS, nothing but the bytes says which end is the client. */
	check_split(capture, CALL_IN_TLS, CHUNK_MAX_KEPT, true);
	check_split(capture, CALL_IN_TLS | CALL_FROM_SERVER, CHUNK_MAX_KEPT, true);
	for (size_t size = 1; size <= 9; size++)
		check_split(capture, 0, size, true);
	for (size_t most = 4; most < 400; most += 12)
		check_split(capture, 0, most, false);
}

TEST(real_traffic_gives_its_operations_however_it_is_split)
{
	for_each_capture(check_splits);
}

/* Whether @text is an operation of the capture, or starts as one does and is marked as cut. */
static bool is_expected(const struct capture *capture, const char *text)
{
	char *sought = strstr(text, " ...") ? xstrndup(text, strcspn(text, "?(.")) :
					      xasprintf("%s|", text);
	const bool found = strstr(capture->expected, sought);

	free(sought);
	/* These stand for a message that was sent, though not as a request of its own. */
	return found || !strcmp(text, "SYNC") || !strcmp(text, "PREPARE");
}

static void check_gaps(const struct capture *capture)
{
	for (unsigned int round = 0; round < 60; round++) {
		struct listener listener;
		char *lines;

		listener_start(&listener, NULL);
		for (const struct call *call = capture->calls;
		     call < capture->calls + capture->count; call++) {
			const size_t half = round % 2 ? unit_random() % call->size : 0;
			const uint8_t damage[8] = { CALL_MISSED, CALL_HALF_KEPT };

			/* The start of a call is missed only where the stream is known to have a gap. */
			listener_call(
				&listener,
				call->flags |
					(call > capture->calls + 1 ? damage[unit_random() % 8] : 0),
				call->data, half);
			listener_call(&listener, call->flags | damage[unit_random() % 8],
				      call->data + half, call->size - half);
		}
		for (size_t i = 0; i < listener.count; i++)
			if (!is_expected(capture, listener.requests[i].text))
				ck_abort_msg("%s gives '%s'", capture->name,
					     listener.requests[i].text);
		lines = heard(&listener, false);
		ck_assert_msg(!strcasestr(lines, "SECRET"), "%s gives %s", capture->name, lines);
		free(lines);
	}
}

TEST(gaps_give_no_secret_and_no_operation_that_was_not_asked_for)
{
	for_each_capture(check_gaps);
}

static void say(struct listener *listener, uint8_t flags, const char *bytes)
{
	listener_call(listener, flags, (const uint8_t *)bytes, strlen(bytes));
}

static void check_heard(struct listener *listener, const char *expected)
{
	char *lines = heard(listener, false);

	ck_assert_str_eq(lines, expected);
	free(lines);
}

TEST(what_follows_a_gap_is_not_parsed_until_the_server_has_spoken)
{
	struct listener listener;

	listener_start(&listener, NULL);
	say(&listener, 0, "GET /first HTTP/1.1\r\n\r\n");
	say(&listener, CALL_FROM_SERVER, "HTTP/1.1 204 \r\n\r\n");
	say(&listener, CALL_MISSED, "POST /missed HTTP/1.1\r\nContent-Length: 22\r\n\r\n");
	say(&listener, 0, "GET /body HTTP/1.1\r\n\r\n");
	say(&listener, CALL_FROM_SERVER, "HTTP/1.1 304 \r\n\r\n");
	say(&listener, 0, "GET /next HTTP/1.1\r\n\r\n");
	say(&listener, CALL_FROM_SERVER, "HTTP/1.1 503 \r\n\r\n");
	check_heard(&listener, "GET /first|204\nGET /next|503!\n");
}

TEST(a_reply_that_is_not_seen_to_end_holds_no_later_one_up)
{
	struct listener listener;

	for (uint8_t way = 0; way <= CALL_IN_TLS; way += CALL_IN_TLS) {
		listener_start(&listener, NULL);
		say(&listener, way, "GET /file HTTP/1.1\r\n\r\n");
		say(&listener, way | CALL_FROM_SERVER,
		    "HTTP/1.1 200 \r\nContent-Length: 9\r\n\r\n");
		say(&listener, way | CALL_FROM_SERVER | CALL_MISSED, "sendfile!");
		say(&listener, way, "GET /short HTTP/1.1\r\n\r\n");
		say(&listener, way | CALL_FROM_SERVER, "HTTP/1.1 201 \r\n");
		say(&listener, way, "GET /next HTTP/1.1\r\n\r\n");
		say(&listener, way | CALL_FROM_SERVER, "HTTP/1.1 304 \r\n\r\n");
		check_heard(&listener, "GET /file|200\nGET /short|201\nGET /next|304\n");
	}
}

TEST(random_bytes_fit_no_protocol)
{
	struct listener listener;
	uint8_t bytes[64];

	listener_start(&listener, NULL);
	for (unsigned int call = 0; call < 40000; call++) {
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = unit_random();
		listener_call(&listener, call % 2, bytes, 1 + unit_random() % sizeof(bytes));
	}
	check_heard(&listener, "");
}

static void check_sql(enum sql_dialect dialect, const char *sql, const char *expected)
{
	struct text text;

	sql_normalise(&text, (struct view){ (const uint8_t *)sql, strlen(sql), false }, dialect);
	text.data[text.size] = 0;
	ck_assert_str_eq(text.data, expected);
}

TEST(statements_lose_their_literals)
{
	check_sql(SQL_POSTGRES, "UPDATE acct SET v = v + -10\n\tWHERE id = 1.5e-3;",
		  "UPDATE acct SET v = v + ? WHERE id = ?");
	check_sql(SQL_POSTGRES, "select t1.a-1, ARRAY[1, 2], x'ff' -- no\r, true",
		  "select t1.a-?, ARRAY[?], ? , ?");
	check_sql(SQL_POSTGRES, "SELECT pg_sleep(0.6); COMMIT;", "SELECT pg_sleep(?); COMMIT");
	check_sql(SQL_POSTGRES, "SELECT password FROM \"a b\"", "SELECT password FROM ?");
	check_sql(SQL_POSTGRES, "hunter2", "");
	check_sql(SQL_POSTGRES, "SELECT 1; hunter2", "SELECT ? ...");
	check_sql(SQL_MYSQL, "CREATE USER u IDENTIFIED BY hunter2", "CREATE USER u IDENTIFIED ...");
	check_sql(SQL_MYSQL, "SELECT 1--'a\nhunter2'", "SELECT ?--?");
	check_sql(SQL_MYSQL, "SELECT /*! '*/ hunter2' */", "SELECT ...");
}

/* Each literal is built as its dialect's manual says, from the bytes that could end it too soon. */
static void add_literal(FILE *out, enum sql_dialect dialect)
{
	static const char *const forms[][6][4] = {
		[SQL_POSTGRES] = { { "'", "'", "''", "\\" },
				   { "E'", "'", "\\'", "\\\\" },
				   { "$a$", "$a$", "'", "$$ " },
				   { "/*", "*/", "'", "/* */" },
				   { "--", "\n", "'", "/*" },
				   { "U&'", "'", "''", "\"" } },
		[SQL_MYSQL] = { { "'", "'", "''", "\\'" },
				{ "\"", "\"", "\\\"", "'" },
				{ "_utf8'", "'", "\\\\", "\"" },
				{ "/* ", "*/", "'", "/* " },
				{ "#", "\n", "\r", "'" },
				{ "-- ", "\n", "\r", "`" } },
	};
	const char *const *form = forms[dialect][unit_random() % 6];
	const char *const parts[] = { form[2], form[3], "SECRET", " SECRET ", ";", "--" };

	fputs(form[0], out);
	for (unsigned int count = unit_random() % 6; count--;)
		fputs(parts[unit_random() % ARRAY_SIZE(parts)], out);
	fprintf(out, "%s, a, ", form[1]);
}

TEST(no_literal_or_comment_passes_wherever_a_statement_is_cut)
{
	for (unsigned int round = 0; round < 6000; round++) {
		const enum sql_dialect dialect = round % 2;
		struct text text;
		size_t size, kept;
		char *sql;
		FILE *out = open_memstream(&sql, &size);

		fputs("SELECT ", out);
		for (unsigned int i = 0; i < 4; i++)
			add_literal(out, dialect);
		fclose(out);
		kept = round % 4 < 2 ? size : 8 + unit_random() % (size - 8);
		sql_normalise(&text, (struct view){ (uint8_t *)sql, kept, kept < size }, dialect);
		if (text.size < 6 || memmem(text.data, text.size, "SEC", 3))
			ck_abort_msg("%s gives %.*s", sql, (int)text.size, text.data);
		free(sql);
	}
}

TEST(the_cache_of_statements_gives_what_the_lexer_would)
{
	static const char *const parts[] = { "1",  "22", "-", "-3", "'a'", "'",
					     "\\", " ",	 "x", ".",  "e",   ", " };
	struct listener listener;
	struct conversation conversation = { .all = &listener.conversations };

	listener_start(&listener, NULL);
	for (unsigned int round = 0; round < 60000; round++) {
		char sql[64] = "SELECT ";
		struct text text;
		struct view view;

		for (unsigned int count = 1 + unit_random() % 4; count--;)
			strcat(sql, parts[unit_random() % ARRAY_SIZE(parts)]);
		view = (struct view){ (const uint8_t *)sql, strlen(sql), false };
		sql_normalise(&text, view, round % 2);
		if (sql_id(&conversation, view, round % 2) != text_id(&conversation, &text))
			ck_abort_msg("%s is not found as %.*s", sql, (int)text.size, text.data);
	}
	listener_free(&listener);
}

TEST(paths_keep_their_words_and_lose_their_ids)
{
	static const char *const rows[][2] = {
		{ "/", " /" },
		{ "/api/v1beta1/getUserProfile/oauth2/index.html", NULL },
		{ "/.well-known/openid-configuration/", NULL },
		{ "/a/12/b/deadbeefcafe/c/2026-12-31", " /a/{id}/b/{id}/c/{id}" },
		{ "/u/a%40b/kQzXbTrWmN/abcdefghijklmnopqrstuvwxyz", " /u/{id}/{id}/{id}" },
		{ "/app.3f9a.js#x", " /{id}.js" },
		{ "http://user:pass@host/x?a=/b", " /x" },
		{ "*", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct text text = { 0 };

		text_add_path(&text,
			      (struct view){ (uint8_t *)rows[i][0], strlen(rows[i][0]), false });
		ck_assert_str_eq(text.data + !rows[i][1], rows[i][1] ?: rows[i][0]);
	}
}

TEST(statements_in_use_outlast_any_number_of_others)
{
	struct statements statements = { 0 };

	statements_put(&statements, 1, 10, "used", 4);
	statements_put(&statements, 2, 10, "unused", 6);
	for (uint64_t key = 3; key < 140000; key++) {
		statements_put(&statements, key, 10, "other", 5);
		if (key % 50000 == 0)
			statements_get(&statements, 1, 0, 10);
	}
	ck_assert_str_eq(statements_get(&statements, 1, 0, 10), "used");
	ck_assert_str_eq(statements_get(&statements, 2, 0, 10), "");
	/* A window from before it was prepared, or after a gap, may mean another by that name. */
	ck_assert_str_eq(statements_get(&statements, 1, 0, 9), "");
	ck_assert_str_eq(statements_get(&statements, 1, 11, 12), "");
	statements_free(&statements);
}

#define RING_SIZE (64 << 10)
#define RING_SECRET 0x5a5a5a5b

/* As put_in_ring() does. The bytes repeat the time's low one. */
static void put(void *memory, unsigned int cpu, uint64_t time)
{
	struct chunk_ring *ring = (void *)((char *)memory + cpu * CHUNK_RING_BYTES(RING_SIZE));
	struct chunk *chunk = (void *)(ring->data + ring->head % RING_SIZE);

	*chunk = (struct chunk){ .mark = ring->head ^ RING_SECRET,
				 .serial = ring->serial++,
				 .time = time,
				 .kept = unit_random() % 600 };
	memset(chunk + 1, (uint8_t)time, chunk->kept);
	ring->head += CHUNK_BYTES(chunk->kept);
}

TEST(rings_give_whole_chunks_in_order_and_count_the_rest)
{
	void *memory = xcalloc(3, CHUNK_RING_BYTES(RING_SIZE));
	const struct rings rings = { memory, 3, false, RING_SIZE, RING_SECRET };
	uint64_t written = 0, read = 0, latest = 0;
	struct ring_reader reader;
	const struct chunk *chunk;

	ring_reader_init(&reader, &rings, 0, 3);
	for (unsigned int round = 0; round < 100; round++) {
		for (unsigned int count = unit_random() % 1000; count--;)
			put(memory, unit_random() % 3, ++written);
		ring_reader_start(&reader, written);
		for (; (chunk = ring_reader_next(&reader)); read++) {
			const uint8_t *bytes = (const uint8_t *)(chunk + 1);

			if (chunk->time <= latest ||
			    (chunk->kept && bytes[chunk->kept - 1] != (uint8_t)chunk->time))
				ck_abort_msg("the chunk of time %lu is wrong",
					     (unsigned long)chunk->time);
			latest = chunk->time;
		}
		ck_assert_uint_eq(read + reader.lost, written);
	}
	ck_assert(reader.lost && read > reader.lost);
	ring_reader_seek(&reader, written - 99);
	ring_reader_start(&reader, written - 10);
	for (read = 0; (chunk = ring_reader_next(&reader)); read++)
		ck_assert_uint_eq(chunk->time, written - 99 + read);
	ck_assert_uint_eq(read, 90);
	ring_reader_free(&reader);
	free(memory);
}
