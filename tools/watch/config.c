// SPDX-License-Identifier: MIT
/* Reads the configuration file's sections and keys. */
#include "watch/config.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <etap/ioctl.h>

#include "util/cli.h"
#include "util/parse.h"

#define SERVICE_SECTION "service "
/* The parser cuts a section's name, so it is kept from its line. */
#define LINE_SIZE 200

struct reading {
	struct watch_config *config;
	const char *path;
	FILE *file;
	unsigned int line;
	char section[LINE_SIZE];
};

static const char *const yes_or_no[] = { "no", "yes", "off", "on", "false", "true", NULL };

static bool is_yes(const char *where, const char *value)
{
	return cli_keyword(where, value, yes_or_no) % 2;
}

static void take_watch_key(struct watch_rules *rules, const char *where, const char *key,
			   const char *value)
{
	enum {
		OVER,
		FLOOR,
		FACTOR,
		BUDGET,
		BUFFER_SIZE,
		MAX_BUFFERS,
		OPERATIONS,
		STACKS
	};
	static const char *const keys[] = { "over",	  "floor",	 "factor",
					    "budget",	  "buffer-size", "max-buffers",
					    "operations", "stacks",	 NULL };

	switch (cli_keyword(where, key, keys)) {
	case OVER:
		rules->over = cli_threshold(where, value);
		break;
	case FLOOR:
		rules->floor = cli_duration(where, value, 0) ?: 1;
		break;
	case FACTOR:
		rules->factor = (unsigned int)cli_count(where, value, 1, 1000);
		break;
	case BUDGET:
		rules->budget = cli_budget(where, value);
		break;
	case BUFFER_SIZE:
		rules->buffer_size =
			cli_size(where, value, ETAP_MIN_BUFFER_SIZE, ETAP_MAX_BUFFER_SIZE);
		break;
	case MAX_BUFFERS:
		rules->max_buffers = cli_size(where, value, 0, UINT64_MAX);
		break;
	case OPERATIONS:
		rules->no_operations = !is_yes(where, value);
		break;
	default:
		rules->no_stacks = !is_yes(where, value);
	}
}

static void take_service_key(struct watch_rules *rules, const char *pattern, const char *where,
			     const char *key, const char *value)
{
	static const char *const keys[] = { "over", "ignore", NULL };

	if (!cli_keyword(where, key, keys))
		watch_add_rule(rules, pattern, cli_threshold(where, value));
	else if (is_yes(where, value))
		watch_add_rule(rules, pattern, OVER_OFF);
}

static void take_publish_key(struct watch_config *config, const char *where, const char *key,
			     const char *value)
{
	static const char *const keys[] = { "metrics", "otlp", NULL };
	char **setting = cli_keyword(where, key, keys) ? &config->otlp : &config->metrics;

	free(*setting);
	*setting = *value && strcasecmp(value, "off") != 0 ? xstrdup(value) : NULL;
}

static int take(void *context, const char *cut_section, const char *key, const char *given)
{
	struct reading *reading = context;
	struct watch_config *config = reading->config;
	char *where = xasprintf("%s:%u: %s", reading->path, reading->line, key);
	char *copy = xstrdup(given), *comment = strstr(copy, " #"), *value, *section;

	(void)cut_section;
	if (comment)
		*comment = '\0';
	value = parse_trim(copy);
	if (strlen(value) >= 2 && strchr("\"'", *value) && value[strlen(value) - 1] == *value) {
		value[strlen(value) - 1] = '\0';
		value++;
	}
	section = parse_trim(reading->section);
	if (!*section || !strcasecmp(section, "watch"))
		take_watch_key(&config->rules, where, key, value);
	else if (!strcasecmp(section, "publish"))
		take_publish_key(config, where, key, value);
	else if (!strncasecmp(section, SERVICE_SECTION, strlen(SERVICE_SECTION)))
		take_service_key(&config->rules, parse_trim(section + strlen(SERVICE_SECTION)),
				 where, key, value);
	else
		cli_die("%s is in [%s], but the sections are [watch], [service NAME] and [publish]",
			where, section);
	free(copy);
	free(where);
	return true;
}

/* An indented line would go on with the value before it, so each is given without its blanks. */
static char *next_line(char *line, int size, void *context)
{
	struct reading *reading = context;
	char *whole = NULL, *text;
	size_t room = 0;
	const ssize_t length = getline(&whole, &room, reading->file);

	if (length < 0) {
		free(whole);
		return NULL;
	}
	reading->line++;
	if (strlen(whole) != (size_t)length)
		cli_die("%s is no plain text; save it as UTF-8", reading->path);
	text = parse_trim(whole);
	if (strchr("#;", *text))
		*text = '\0';
	if (strlen(text) + 3 > LINE_SIZE || strlen(text) + 3 > (size_t)size)
		cli_die("%s:%u: the line is too long", reading->path, reading->line);
	if (*text == '[')
		snprintf(reading->section, sizeof(reading->section), "%.*s",
			 (int)strcspn(text + 1, "]"), text + 1);
	snprintf(line, (size_t)size, "%s\n", text);
	free(whole);
	return line;
}

void watch_read_config(struct watch_config *config, const char *path)
{
	struct reading reading = { .config = config, .path = path, .file = fopen(path, "re") };
	int faulty_line;

	if (!reading.file && errno == ENOENT && !strcmp(path, WATCH_SYSTEM_CONFIG))
		return;
	if (!reading.file)
		cli_die("cannot read %s: %m", path);
	faulty_line = ini_parse_stream(next_line, &reading, take, &reading);
	if (ferror(reading.file))
		cli_die("cannot read %s: %m", path);
	if (faulty_line)
		cli_die("%s:%d: a line is either [SECTION] or KEY = VALUE", path, faulty_line);
	fclose(reading.file);
}
