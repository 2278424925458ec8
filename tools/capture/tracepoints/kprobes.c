// SPDX-License-Identifier: MIT
/* Makes tracepoints of a kernel function's calls and returns, with the types that BTF gives. */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/tracepoints/internal.h"
#include "util/cli.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
/* The kernel finds no more than these on arm64. */
#define MAX_ARGUMENTS 8
/* Calls that may be under way at once: the kernel's KRETPROBE_MAXACTIVE_MAX. */
#define MAX_ACTIVE 4096
#define DEFINITION_SIZE 2048

struct signature {
	struct btf *kernel, *module;
	const struct btf *btf; /* the one that has the function, or NULL */
	const struct btf_type *prototype;
};

static bool find_in(struct signature *signature, const struct btf *btf, const char *function)
{
	const int id = btf ? btf__find_by_name_kind(btf, function, BTF_KIND_FUNC) : -1;

	if (id < 0)
		return false;
	signature->btf = btf;
	signature->prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	return true;
}

/* @module is a pattern. */
static void find_signature(struct signature *signature, const char *module, const char *function)
{
	char *files = xasprintf("/sys/kernel/btf/%s", module ?: "*");
	glob_t found = { 0 };

	libbpf_set_print(NULL);
	signature->kernel = btf__load_vmlinux_btf();
	if (signature->kernel && (module || !find_in(signature, signature->kernel, function)))
		glob(files, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !signature->btf; i++) {
		btf__free(signature->module);
		signature->module = NULL;
		if (strcmp(found.gl_pathv[i], "/sys/kernel/btf/vmlinux") != 0)
			signature->module = btf__parse_split(found.gl_pathv[i], signature->kernel);
		find_in(signature, signature->module, function);
	}
	globfree(&found);
	free(files);
}

static const struct btf_type *plain_type(const struct btf *btf, uint32_t id)
{
	const int plain = id ? btf__resolve_type(btf, id) : -1;

	return plain < 0 ? NULL : btf__type_by_id(btf, plain);
}

/* Writes tracefs's name of the type. False if it does not come in one register. */
static bool name_type(const struct btf *btf, uint32_t id, char name[8])
{
	const struct btf_type *type = plain_type(btf, id);

	if (type && btf_is_ptr(type))
		snprintf(name, 8, "x64");
	else if (type && btf_is_int(type) && type->size <= 8)
		snprintf(name, 8, "%c%u", btf_int_encoding(type) & BTF_INT_SIGNED ? 's' : 'u',
			 8 * (type->size & 15));
	else if (type && btf_is_any_enum(type))
		snprintf(name, 8, "%c%u", btf_kflag(type) ? 's' : 'u', 8 * (type->size & 15));
	else
		return false;
	return true;
}

/* A const char * is, unless a length follows: then it need not end in a NUL. */
static bool is_text(const struct btf *btf, const struct btf_param *param, bool is_last)
{
	const struct btf_type *type = btf__type_by_id(btf, param->type), *letter;
	const char *next = is_last ? "" : btf__name_by_offset(btf, param[1].name_off);

	if (!btf_is_ptr(type) || btf_kind(btf__type_by_id(btf, type->type)) != BTF_KIND_CONST)
		return false;
	letter = plain_type(btf, type->type);
	return letter && !strcmp(btf__name_by_offset(btf, letter->name_off), "char") &&
	       !strstr(next, "len") && !strstr(next, "size") && !strstr(next, "count") &&
	       strcmp(next, "n") != 0;
}

static void write_arguments(FILE *out, const struct signature *signature)
{
	const struct btf_param *param = btf_params(signature->prototype);
	const unsigned int count = btf_vlen(signature->prototype);
	const struct btf_type *result = plain_type(signature->btf, signature->prototype->type);
	char type[8];

	/* On x86-64, room for a large result is passed as a first, hidden argument. */
	if (result && btf_is_composite(result) && result->size > 16)
		return;
	/* After a structure, the arguments' places are unknown. */
	for (unsigned int i = 0;
	     i < count && i < MAX_ARGUMENTS && name_type(signature->btf, param[i].type, type);
	     i++) {
		fprintf(out, " %.32s=", btf__name_by_offset(signature->btf, param[i].name_off));
		if (is_text(signature->btf, &param[i], i + 1 == count))
			fprintf(out, "+0($arg%u):string", i + 1);
		else
			fprintf(out, "$arg%u:%s", i + 1, type);
	}
}

static bool is_in_kallsyms(const char *function)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char name[256];
	bool found = false;

	while (symbols && !found && fscanf(symbols, "%*s %*c %255s%*[^\n]", name) == 1)
		found = !strcmp(name, function);
	if (symbols)
		fclose(symbols);
	return found;
}

static int explain(const char *function, int error)
{
	/* Some kernels have one error for a function that is missing and one that is barred. */
	if (error == ENOENT || (error == EINVAL && !is_in_kallsyms(function)))
		return cli_error(
			"the kernel has no function '%s': it may be inlined, or its module not loaded; /proc/kallsyms lists them",
			function);
	if (error == EADDRNOTAVAIL)
		return cli_error("several functions are called '%s'; try MODULE:%s", function,
				 function);
	if (error == EINVAL)
		return cli_error("the kernel lets nobody probe '%s'", function);
	return cli_error("cannot probe '%s': %s", function, strerror(error));
}

static int add_probe(struct tracepoints *points, const char *spec, const char *function,
		     const struct signature *signature, bool is_return)
{
	char definition[DEFINITION_SIZE], group[32], name[32], type[8];
	FILE *out = fmemopen(definition, sizeof(definition), "w");
	struct tracepoint *point;

	if (!out)
		out_of_memory();
	snprintf(group, sizeof(group), "etap_%d", getpid());
	snprintf(name, sizeof(name), "etap_%d_%zu", getpid(), points->count);
	if (is_return)
		fprintf(out, "r%d:%s/%s %s", MAX_ACTIVE, group, name, spec);
	else
		fprintf(out, "p:%s/%s %s", group, name, spec);
	if (signature->btf && !is_return)
		write_arguments(out, signature);
	else if (signature->btf && name_type(signature->btf, signature->prototype->type, type))
		fprintf(out, " ret=$retval:%s", type);
	fclose(out);
	if (tracefs_instance_file_append(NULL, "kprobe_events", definition) < 0)
		return explain(function, errno);
	point = tracepoints_add(points, group, name);
	if (!point)
		return 1;
	free(point->title);
	point->title = xasprintf("%s.%s", is_return ? "kretprobe" : "kprobe", function);
	point->named_in_full = point->is_kprobe = true;
	point->is_return = is_return;
	return 0;
}

/* The kernel would keep a probe of a module that is not loaded, and wait for it. */
static bool is_loaded(const char *module)
{
	char *path = xasprintf("/sys/module/%s/initstate", module);
	const bool loaded = !access(path, F_OK);

	free(path);
	return loaded;
}

int kprobes_add(struct tracepoints *points, const char *spec)
{
	const char *colon = strchr(spec, ':'), *function = colon ? colon + 1 : spec;
	char *module = colon ? xstrndup(spec, colon - spec) : NULL;
	struct signature signature = { 0 };
	int status;

	if (!*function || strlen(spec) > 200 || function[strspn(function, NAME_LETTERS ".")] ||
	    strchr("0123456789", *function) || (module && module[strspn(module, NAME_LETTERS)])) {
		status = cli_error("--kprobe takes FUNCTION or MODULE:FUNCTION, not '%s'", spec);
	} else if (module && !is_loaded(module)) {
		status = cli_error("no module '%s' is loaded", module);
	} else if (!tracefs_file_exists(NULL, "kprobe_events")) {
		status = cli_error("this kernel was built without CONFIG_KPROBE_EVENTS");
	} else {
		find_signature(&signature, module, function);
		status = add_probe(points, spec, function, &signature, false) ?:
				 add_probe(points, spec, function, &signature, true);
	}
	if (!status && !signature.btf)
		cli_note("no BTF describes %s, so its arguments and its result are not recorded",
			 spec);
	btf__free(signature.module);
	btf__free(signature.kernel);
	free(module);
	return status;
}

uint64_t kprobes_missed(void)
{
	char *profile = tracefs_instance_file_read(NULL, "kprobe_profile", NULL), *rest = profile;
	char ours[32];
	uint64_t missed = 0;

	snprintf(ours, sizeof(ours), " etap_%d_", getpid());
	/* A line has the name, the hits and the misses. */
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (strstr(line, ours))
			missed += strtoull(strrchr(line, ' '), NULL, 10);
	free(profile);
	return missed;
}

void kprobes_remove(void)
{
	char *all = tracefs_instance_file_read(NULL, "kprobe_events", NULL), *rest = all;

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *name, *end, *order;
		pid_t owner;

		line[strcspn(line, " ")] = '\0';
		name = strstr(line, ":etap_");
		if (!name)
			continue;
		owner = (pid_t)strtol(name + strlen(":etap_"), &end, 10);
		if (*end != '/' || owner <= 0 || (owner != getpid() && !kill(owner, 0)))
			continue;
		/* The kernel refuses to remove one that is in use. */
		order = xasprintf("-%s", name);
		tracefs_instance_file_append(NULL, "kprobe_events", order);
		free(order);
	}
	free(all);
}
