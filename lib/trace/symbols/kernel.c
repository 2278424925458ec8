// SPDX-License-Identifier: MIT
/*
 * Names kernel addresses from /proc/kallsyms, and follows modules as they come and go.
 *
 * Addresses are looked up a moment after they were sampled. So a module that has just gone is
 * remembered for one more round, and an address that two modules claim in that round has no name.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "internal.h"

#define NOWHERE INT64_MAX
#define MAX_BPF_SIZE 4096

struct module {
	struct module *next;
	struct sym_image *image;
	uint64_t base, size;
	unsigned int rounds_gone;
	bool listed, loading, named, naming;
	char name[64];
};

struct sym_kernel {
	struct sym_cache *cache;
	struct sym_image *core;
	uint64_t text, text_end;
	struct module *modules;
	struct sym_ranges generated;
	char events[24]; /* the kernel's count of uevents, which each load and unload raises */
	bool listed_this_round;
};

static ssize_t read_small_file(const char *path, void *out, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, out, size);

	if (fd >= 0)
		close(fd);
	return got;
}

static void read_build_id(const char *path, char hex[2 * SYM_BUILD_ID_MAX + 1])
{
	uint32_t words[512];
	ssize_t got = read_small_file(path, words, sizeof(words));
	size_t count = got > 0 ? (size_t)got / 4 : 0;

	hex[0] = 0;
	for (size_t at = 0; at + 4 < count;) {
		size_t name = (words[at] + 3UL) / 4, size = words[at + 1];

		if (words[at + 2] == NT_GNU_BUILD_ID && name == 1 &&
		    !memcmp(&words[at + 3], "GNU", 4) && size <= (count - at - 4) * 4)
			sym_hex(&words[at + 4], size, hex);
		at += 3 + name + (size + 3) / 4;
	}
}

static struct sym_image *new_image(struct sym_cache *cache, const char *name, const char *notes)
{
	char build_id[2 * SYM_BUILD_ID_MAX + 1], path[80], key[320];
	struct sym_image *image;
	struct utsname system;

	read_build_id(notes, build_id);
	uname(&system);
	snprintf(path, sizeof(path), "[%s]", name);
	snprintf(key, sizeof(key), "%s %s %s", path, system.release, system.version);
	image = sym_image_new(cache, path, build_id[0] ? build_id : key);
	if (image) {
		image->kernel = true;
		memcpy(image->build_id, build_id, strlen(build_id) + 1);
	}
	return image;
}

static void note_module(struct sym_kernel *kernel, const char *name, uint64_t base, uint64_t size,
			bool loading)
{
	char notes[160], build_id[2 * SYM_BUILD_ID_MAX + 1];
	struct module *module;

	snprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", name);
	for (module = kernel->modules; module; module = module->next) {
		if (module->base != base || module->rounds_gone || strcmp(module->name, name) != 0)
			continue;
		/* A module that is rebuilt and loaded again tends to get its old address. */
		read_build_id(notes, build_id);
		if (module->loading == loading &&
		    (!build_id[0] || !strcmp(build_id, module->image->build_id))) {
			module->listed = true;
			return;
		}
	}
	module = calloc(1, sizeof(*module));
	if (module)
		module->image = new_image(kernel->cache, name, notes);
	if (!module || !module->image) {
		free(module);
		return;
	}
	snprintf(module->name, sizeof(module->name), "%s", name);
	module->base = base;
	module->size = size;
	module->listed = true;
	module->loading = loading;
	module->next = kernel->modules;
	kernel->modules = module;
}

/* NAME SIZE USERS USED-BY STATE 0xBASE */
static void list_modules(struct sym_kernel *kernel)
{
	FILE *list = fopen("/proc/modules", "re");
	size_t capacity = 0;
	char *line = NULL;

	kernel->listed_this_round = true;
	if (!list)
		return;
	for (struct module *module = kernel->modules; module; module = module->next)
		module->listed = false;
	while (getline(&line, &capacity, list) > 0) {
		char *size = strchr(line, ' '), *base = strstr(line, " 0x");
		bool loading = strstr(line, " Loading ");

		if (!size || !base)
			continue;
		*size = 0;
		note_module(kernel, line, strtoull(base + 1, NULL, 16),
			    strtoull(size + 1, NULL, 10), loading);
	}
	free(line);
	fclose(list);
	for (struct module *module = kernel->modules; module; module = module->next)
		if (!module->listed && !module->rounds_gone)
			module->rounds_gone = 1;
}

static void add_core_symbol(struct sym_kernel *kernel, uint64_t address, const char *name,
			    bool global)
{
	if (!kernel->text && !strcmp(name, "_stext"))
		kernel->text = address;
	else if (name[0] == '_' && !strcmp(name, "_etext"))
		kernel->text_end = address;
	if (kernel->text && (!kernel->text_end || address <= kernel->text_end))
		sym_table_add_name(&kernel->core->symbols, address - kernel->text, 0, name, global);
}

static struct module *module_being_named(const struct sym_kernel *kernel, const char *name)
{
	struct module *module = kernel->modules;

	while (module && (!module->naming || strcmp(module->name, name) != 0))
		module = module->next;
	return module;
}

/* ADDRESS TYPE NAME, and for a module a tab and [MODULE] */
static void add_symbol(struct sym_kernel *kernel, char *line, bool first)
{
	char *type = strchr(line, ' '), *name, *owner;
	struct module *module;
	uint64_t address;

	if (!type || !type[1] || type[2] != ' ')
		return;
	name = type + 3;
	/* arm64 lists the end of the text among the data that follows it. */
	if (!strchr("tTwW", type[1]) && strncmp(name, "_etext", 6) != 0)
		return;
	owner = strchr(name, '\t');
	/* Padding before a function, and arm64's marks of code and data, are no functions. */
	if ((!owner && !first) || !strncmp(name, "__pfx_", 6) || name[0] == '$')
		return;
	address = strtoull(line, NULL, 16);
	name[strcspn(name, "\t\n")] = 0;
	if (!owner) {
		add_core_symbol(kernel, address, name, type[1] == 'T');
		return;
	}
	owner += owner[1] == '[' ? 2 : 1;
	owner[strcspn(owner, "]")] = 0;
	module = module_being_named(kernel, owner);
	if (module && address - module->base < module->size)
		sym_table_add_name(&module->image->symbols, address - module->base, 0, name, false);
	else if (first && address && !strcmp(owner, "bpf"))
		sym_table_add_name(&kernel->core->starts, address, 0, name, false);
}

/* The size of a program that was loaded before we started is not listed. */
static void adopt_bpf_programs(struct sym_kernel *kernel, struct sym_table *programs)
{
	sym_table_sort(programs);
	for (size_t i = 0; i < programs->count; i++) {
		const struct sym_span *span = &programs->at[i];

		sym_kernel_code(kernel, span->start,
				span->size < MAX_BPF_SIZE ? span->size : MAX_BPF_SIZE,
				programs->names + span->what);
	}
	sym_table_free(programs);
}

static void read_symbols(struct sym_kernel *kernel, bool first)
{
	FILE *list = fopen("/proc/kallsyms", "re");
	struct module *module;
	char line[1024];

	for (module = kernel->modules; module; module = module->next) {
		module->naming = !module->named && !module->rounds_gone;
		module->named = true;
	}
	while (list && fgets_unlocked(line, sizeof(line), list))
		add_symbol(kernel, line, first);
	if (list)
		fclose(list);
	for (module = kernel->modules; module; module = module->next)
		if (module->naming)
			sym_table_sort(&module->image->symbols);
	if (first) {
		sym_table_sort(&kernel->core->symbols);
		adopt_bpf_programs(kernel, &kernel->core->starts);
	}
}

struct sym_kernel *sym_kernel_new(struct sym_cache *cache)
{
	struct sym_kernel *kernel = calloc(1, sizeof(*kernel));

	if (!kernel)
		return NULL;
	kernel->cache = cache;
	kernel->core = new_image(cache, "kernel", "/sys/kernel/notes");
	if (!kernel->core) {
		free(kernel);
		return NULL;
	}
	sym_kernel_refresh(kernel);
	read_symbols(kernel, true);
	return kernel;
}

static void drop_modules(struct sym_kernel *kernel, bool all)
{
	for (struct module **link = &kernel->modules, *module; (module = *link);) {
		if (all || module->rounds_gone) {
			*link = module->next;
			sym_image_put(module->image);
			free(module);
		} else {
			link = &module->next;
		}
	}
}

void sym_kernel_free(struct sym_kernel *kernel)
{
	if (!kernel)
		return;
	drop_modules(kernel, true);
	sym_ranges_free(&kernel->generated);
	sym_image_put(kernel->core);
	free(kernel);
}

bool sym_kernel_has_names(const struct sym_kernel *kernel)
{
	return kernel->text;
}

void sym_kernel_refresh(struct sym_kernel *kernel)
{
	char events[sizeof(kernel->events)] = "";
	bool changed = read_small_file("/sys/kernel/uevent_seqnum", events, sizeof(events)) <= 0 ||
		       memcmp(events, kernel->events, sizeof(events)) != 0;

	drop_modules(kernel, false);
	memcpy(kernel->events, events, sizeof(events));
	kernel->listed_this_round = false;
	if (changed)
		list_modules(kernel);
}

void sym_kernel_code(struct sym_kernel *kernel, uint64_t start, uint64_t size, const char *name)
{
	sym_ranges_put(&kernel->generated, start, size, 0, name);
}

/* A module's listed size includes its data, which may lie elsewhere: the nearest base wins. */
static struct module *module_at(const struct sym_kernel *kernel, uint64_t address, bool gone)
{
	struct module *best = NULL;

	for (struct module *module = kernel->modules; module; module = module->next)
		if ((module->rounds_gone != 0) == gone && address - module->base < module->size &&
		    (!best || module->base > best->base))
			best = module;
	return best;
}

static bool names_address(const struct module *module, uint64_t address)
{
	return module && sym_table_find(&module->image->symbols, address - module->base);
}

static struct module *find_module(struct sym_kernel *kernel, uint64_t address)
{
	struct module *now = module_at(kernel, address, false), *before;

	/* A module that is still initializing has not been announced. */
	if (!now && !kernel->listed_this_round) {
		list_modules(kernel);
		now = module_at(kernel, address, false);
	}
	if (now && !now->named)
		read_symbols(kernel, false);
	before = module_at(kernel, address, true);
	if (!names_address(before, address))
		return now && (names_address(now, address) || !now->image->symbols.count) ? now :
											    NULL;
	if (!now || (now->image->symbols.count && !names_address(now, address)))
		return before;
	return now->base == before->base && !strcmp(now->image->key, before->image->key) ? now :
											   NULL;
}

struct sym_place sym_kernel_find(struct sym_kernel *kernel, uint64_t address)
{
	struct sym_place place = { kernel->core, NOWHERE };
	const struct sym_range *range;
	const struct module *module;

	if (!kernel->text)
		return place;
	if (address >= kernel->text && address < kernel->text_end)
		return (struct sym_place){ kernel->core, address - kernel->text };
	range = sym_ranges_find(&kernel->generated, address);
	if (range) {
		const char *name = range->content->text;

		place = sym_generated(kernel->cache, strncmp(name, "bpf_", 4) ? "[stubs]" : "[bpf]",
				      name);
		if (place.image)
			place.image->kernel = true;
		return place;
	}
	module = find_module(kernel, address);
	return module ? (struct sym_place){ module->image, address - module->base } : place;
}
