// SPDX-License-Identifier: MIT
/* The commands "overview", "verdicts" and "pushed". Long answers come as files in memory. */
#include "watch/client.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "profile/control.h"
#include "util/alloc.h"
#include "util/memory_file.h"

static __thread char failure[512];
static __thread struct control_message reply;

/* *@text, unless @text is NULL, gets the file that came with the reply. */
static const char *ask(const char *socket, const char *const words[], char **text, size_t *size)
{
	char *path = socket ? xstrdup(socket) : NULL;
	const int fd = socket ? control_connect(socket) : control_find(&path);
	const int error = fd < 0 ? fd : control_ask(fd, words, -1, CONTROL_SILENCE_SECONDS, &reply);

	failure[0] = '\0';
	if (error == -ENOENT || error == -ECONNREFUSED)
		snprintf(failure, sizeof(failure), "no daemon is running at %s", path);
	else if (error)
		snprintf(failure, sizeof(failure), "cannot reach etapd at %s: %s", path,
			 strerror(-error));
	else if (strcmp(reply.words[0], "ok") != 0)
		snprintf(failure, sizeof(failure), "%s",
			 *reply.words[1] ? reply.words[1] : "refused");
	else if (text && !(*text = memory_file_read(reply.fd, size)))
		snprintf(failure, sizeof(failure), "cannot read the answer of etapd: %m");
	if (!error && reply.fd >= 0)
		close(reply.fd);
	if (fd >= 0)
		close(fd);
	free(path);
	return failure[0] ? failure : NULL;
}

const char *etapd_overview(const char *socket, struct overview *overview)
{
	char *text = NULL;
	size_t size = 0;
	const char *why_not = ask(socket, (const char *[]){ "overview", NULL }, &text, &size);

	*overview = (struct overview){ 0 };
	if (!why_not && !overview_read(overview, text, size))
		why_not = "the answer of etapd makes no sense";
	free(text);
	return why_not;
}

static uint64_t number_in_reply(const char *key)
{
	return strtoull(control_value(&reply, key), NULL, 10);
}

/* A line is a verdict, or the bare number of one that is withdrawn. */
static void take_lines(struct recent_verdicts *recent, const char *text)
{
	size_t verdicts_room = 0, withdrawn_room = 0;

	for (const char *line = text, *end; *line; line = end + !!*end) {
		struct verdict *verdict;

		end = strchrnul(line, '\n');
		verdict = *line == '{' ? verdict_read(line, (size_t)(end - line)) : NULL;
		if (verdict) {
			GROW(recent->verdicts, verdicts_room, recent->count + 1);
			recent->verdicts[recent->count++] = verdict;
		} else if (*line == '{') {
			recent->unreadable++;
		} else {
			GROW(recent->withdrawn, withdrawn_room, recent->nr_withdrawn + 1);
			recent->withdrawn[recent->nr_withdrawn++] = strtoull(line, NULL, 10);
		}
	}
}

const char *etapd_verdicts(const char *socket, struct verdict_cursor cursor, bool to_push,
			   struct recent_verdicts *recent)
{
	const char *const words[] = { "verdicts", CONTROL_NUMBER(cursor.run),
				      CONTROL_NUMBER(cursor.next), to_push ? "to-push" : "", NULL };
	char *text = NULL;
	size_t size;
	const char *why_not = ask(socket, words, &text, &size);

	*recent = (struct recent_verdicts){ .after = cursor };
	if (why_not)
		return why_not;
	recent->after = (struct verdict_cursor){ number_in_reply("run"), number_in_reply("next") };
	take_lines(recent, text ?: "");
	free(text);
	return NULL;
}

void recent_verdicts_free(struct recent_verdicts *recent)
{
	while (recent->count)
		verdict_free(recent->verdicts[--recent->count]);
	free(recent->verdicts);
	free(recent->withdrawn);
	*recent = (struct recent_verdicts){ 0 };
}

const char *etapd_note_pushed(const char *socket, struct verdict_cursor cursor, uint64_t pushed,
			      uint64_t dropped)
{
	const char *const words[] = { "pushed",
				      CONTROL_NUMBER(cursor.run),
				      CONTROL_NUMBER(cursor.next),
				      CONTROL_NUMBER(pushed),
				      CONTROL_NUMBER(dropped),
				      NULL };

	return ask(socket, words, NULL, NULL);
}
