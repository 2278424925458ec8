// SPDX-License-Identifier: MIT
/* What a trace says about the machine and the capture, and its form as keys and values. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "trace/internal.h"

#define MAX_TEXT 4096

enum meta_type {
	META_TEXT,
	META_U64,
	META_CPUS,
	META_BOOL
};

static const struct meta_key {
	const char *name;
	size_t offset;
	enum meta_type type;
} keys[] = {
	{ "host", offsetof(struct trace_meta, host), META_TEXT },
	{ "boot_id", offsetof(struct trace_meta, boot_id), META_TEXT },
	{ "kernel", offsetof(struct trace_meta, kernel), META_TEXT },
	{ "machine", offsetof(struct trace_meta, machine), META_TEXT },
	{ "version", offsetof(struct trace_meta, version), META_TEXT },
	{ "command", offsetof(struct trace_meta, command), META_TEXT },
	{ "producer", offsetof(struct trace_meta, producer), META_TEXT },
	{ "cpus", offsetof(struct trace_meta, cpus), META_CPUS },
	{ "partial", offsetof(struct trace_meta, partial), META_BOOL },
	{ "start", offsetof(struct trace_meta, start), META_U64 },
	{ "end", offsetof(struct trace_meta, end), META_U64 },
	{ "covered", offsetof(struct trace_meta, covered), META_U64 },
	{ "command_pid", offsetof(struct trace_meta, command_pid), META_U64 },
	{ 0 },
};

static const char unset[] = "";

static const char **text_of(struct trace_meta *meta, const struct meta_key *key)
{
	return (const char **)((char *)meta + key->offset);
}

void trace_meta_init(struct trace_meta *meta)
{
	for (const struct meta_key *key = keys; key->name; key++) {
		if (key->type == META_TEXT)
			*text_of(meta, key) = unset;
	}
}

void trace_meta_free(struct trace_meta *meta)
{
	for (const struct meta_key *key = keys; key->name; key++) {
		if (key->type == META_TEXT && *text_of(meta, key) != unset)
			free((char *)*text_of(meta, key));
	}
}

void trace_meta_set(struct trace_meta *meta, const char *name, const char *value)
{
	uint64_t number = strtoull(value, NULL, 10);
	const struct meta_key *key = keys;
	void *member;

	while (key->name && strcmp(key->name, name))
		key++;
	if (!key->name)
		return;
	member = (char *)meta + key->offset;
	if (key->type == META_TEXT && *text_of(meta, key) == unset)
		*text_of(meta, key) = strndup(value, MAX_TEXT) ?: unset;
	else if (key->type == META_U64 && number <= INT64_MAX)
		*(uint64_t *)member = number;
	else if (key->type == META_CPUS && number <= TRACE_MAX_CPUS)
		*(uint32_t *)member = number;
	else if (key->type == META_BOOL)
		*(bool *)member |= number != 0;
}

void trace_meta_each(const struct trace_meta *meta,
		     void (*visit)(void *context, const char *key, const char *value),
		     void *context)
{
	for (const struct meta_key *key = keys; key->name; key++) {
		const void *member = (const char *)meta + key->offset;
		char text[24];

		if (key->type == META_TEXT) {
			visit(context, key->name, *(const char *const *)member);
			continue;
		}
		snprintf(text, sizeof(text), "%" PRIu64,
			 key->type == META_U64	? *(const uint64_t *)member :
			 key->type == META_CPUS ? *(const uint32_t *)member :
						  *(const bool *)member);
		visit(context, key->name, text);
	}
}

/* The file holds one line. */
static void set_from_file(struct trace_meta *meta, const char *key, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[MAX_TEXT];
	ssize_t size;

	if (fd < 0)
		return;
	size = read(fd, text, sizeof(text));
	close(fd);
	if (size <= 0)
		return;
	text[size - 1] = '\0';
	trace_meta_set(meta, key, text);
}

void trace_meta_describe_host(struct trace_meta *meta)
{
	struct utsname system;

	if (!uname(&system)) {
		trace_meta_set(meta, "host", system.nodename);
		trace_meta_set(meta, "kernel", system.release);
		trace_meta_set(meta, "machine", system.machine);
	}
	trace_meta_set(meta, "version", ETAP_VERSION);
	set_from_file(meta, "boot_id", "/proc/sys/kernel/random/boot_id");
}
