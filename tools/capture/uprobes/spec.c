// SPDX-License-Identifier: MIT
/* Reads BINARY:FUNCTION(TYPE NAME, ...)->TYPE and BINARY:PROVIDER:NAME(TYPE NAME, ...). */
#include <ctype.h>
#include <dlfcn.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "util/cli.h"
#include "capture/child/program.h"
#include "capture/uprobes/probe.h"

static const struct type {
	const char *word;
	enum arg_type type;
	unsigned int size;
} types[] = {
	{ "str", ARG_STRING, 0 },	 { "string", ARG_STRING, 0 },
	{ "int", ARG_SIGNED, 4 },	 { "uint", ARG_UNSIGNED, 4 },
	{ "unsigned", ARG_UNSIGNED, 4 }, { "long", ARG_SIGNED, 0 },
	{ "ulong", ARG_UNSIGNED, 0 },	 { "size_t", ARG_UNSIGNED, 0 },
	{ "ptr", ARG_HEX, 0 },		 { "hex", ARG_HEX, 0 },
	{ "bool", ARG_BOOL, 1 },	 { "i8", ARG_SIGNED, 1 },
	{ "i16", ARG_SIGNED, 2 },	 { "i32", ARG_SIGNED, 4 },
	{ "i64", ARG_SIGNED, 8 },	 { "u8", ARG_UNSIGNED, 1 },
	{ "u16", ARG_UNSIGNED, 2 },	 { "u32", ARG_UNSIGNED, 4 },
	{ "u64", ARG_UNSIGNED, 8 },	 { "_", ARG_NONE, 0 },
	{ "void", ARG_NONE, 0 },
};

static char *trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text;
}

static int refuse(const char *spec, const char *why, const char *what)
{
	cli_error("%s: %s%s", spec, why, what);
	return EXIT_USAGE;
}

/* "TYPE", "TYPE NAME", or a C pointer: "const char *NAME" is a string, and any other a number. */
static int parse_arg(struct arg *arg, char *text, const char *spec)
{
	char *star = strrchr(text, '*'), *name;
	size_t i = 0;

	if (strncmp(text, "const ", 6) == 0)
		text = trim(text + 6);
	name = star ?: text + strcspn(text, " \t");
	if (*name)
		*name++ = '\0';
	text = trim(text);
	name = trim(name);
	if (star)
		text = strcmp(text, "char") == 0 ? "str" : "ptr";
	while (i < ARRAY_SIZE(types) && strcasecmp(types[i].word, text) != 0)
		i++;
	if (i == ARRAY_SIZE(types)) {
		cli_error(
			"%s: '%s' is no type; use str, int, uint, long, ulong, ptr, bool, i8 to i64, u8 to u64, or _ to skip one",
			spec, text);
		return EXIT_USAGE;
	}
	for (const char *c = name; *c; c++) {
		if ((!isalnum((unsigned char)*c) && *c != '_') || strlen(name) >= sizeof(arg->name))
			return refuse(spec, "a name is up to 41 letters, digits and _, unlike ",
				      name);
	}
	*arg = (struct arg){ types[i].type, types[i].size, "" };
	snprintf(arg->name, sizeof(arg->name), "%s", name);
	return 0;
}

static int parse_args(struct probe *probe, char *list, const char *spec)
{
	int status = 0;

	probe->args_given = true;
	list = trim(list);
	for (list = *list ? list : NULL; list && !status;) {
		if (probe->given.nr_args == PROBE_MAX_ARGS)
			return refuse(spec, "at most 12 arguments can be recorded", "");
		status = parse_arg(&probe->given.args[probe->given.nr_args++],
				   trim(strsep(&list, ",")), spec);
	}
	return status;
}

/* Cuts the signature off @text. */
static int parse_signature(struct probe *probe, char *text, const char *spec)
{
	char *arrow = strstr(text, "->"), *open, *close;
	int status = 0;

	if (arrow && probe->usdt)
		return refuse(spec, "a USDT probe does not return", "");
	if (arrow) {
		*arrow = '\0';
		arrow = trim(arrow + 2);
		probe->result_given = true;
		probe->returns = strcasecmp(arrow, "none") != 0;
		status = probe->returns ? parse_arg(&probe->given.result, arrow, spec) : 0;
	}
	open = strrchr(text, '(');
	if (status || !open)
		return status;
	close = strchr(open, ')');
	if (!close || *trim(close + 1))
		return refuse(spec, "the arguments must end with ), and only ->TYPE may follow",
			      "");
	*open = *close = '\0';
	return parse_args(probe, open + 1, spec);
}

static char *find_library(const char *name)
{
	const char *folders[] = { "/usr/local/lib", NULL, "/usr/lib64", "/usr/lib" };
	char *own = NULL, *found = NULL;
	Dl_info libc;

	if (dladdr(gnu_get_libc_version(), &libc) && strrchr(libc.dli_fname, '/'))
		folders[1] = own =
			xstrndup(libc.dli_fname, strrchr(libc.dli_fname, '/') - libc.dli_fname);
	for (size_t i = 0; !found && i < ARRAY_SIZE(folders) && folders[i]; i++) {
		char *pattern =
			xasprintf(strstr(name, ".so") ? "%s/%s{.[0-9]*,}" : "%s/%s.so{.[0-9]*,}",
				  folders[i], name);
		glob_t paths;

		if (!glob(pattern, GLOB_BRACE, NULL, &paths)) {
			found = xstrdup(paths.gl_pathv[0]);
			globfree(&paths);
		}
		free(pattern);
	}
	free(own);
	return found;
}

static char *find_binary(const char *name)
{
	char *path = find_program(name), *whole;

	if (!path)
		path = access(name, F_OK) ? find_library(name) : xstrdup(name);
	whole = path ? realpath(path, NULL) : NULL;
	free(path);
	return whole;
}

static int parse_names(struct probe *probe, char *text, const char *spec)
{
	const char *form = probe->usdt ? "BINARY:PROVIDER:NAME" : "BINARY:FUNCTION";
	char *colon = strchr(text, ':'), *name;
	int status;

	if (!colon || colon == text)
		return refuse(spec, "expected ", form);
	/* A path may hold colons, as may a function's name. */
	for (; colon && !probe->path; colon = probe->path ? colon : strchr(colon + 1, ':')) {
		*colon = '\0';
		probe->path = find_binary(text);
		*colon = ':';
	}
	if (!colon)
		return cli_error("%.*s: no such program or library; give its path",
				 (int)strcspn(text, ":"), text);
	name = colon + 1;
	status = parse_signature(probe, name, spec);
	if (probe->usdt && strchr(name, ':'))
		probe->provider = xstrdup(trim(strsep(&name, ":")));
	probe->name = xstrdup(trim(name));
	return status ?: !probe->usdt && !*probe->name ? refuse(spec, "expected ", form) : 0;
}

int probe_parse(struct probe *probe, const char *spec)
{
	char *text = xstrdup(spec);
	const int status = parse_names(probe, trim(text), spec);

	free(text);
	return status;
}
