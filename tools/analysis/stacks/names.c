// SPDX-License-Identifier: MIT
/* Gives the frames of a call stack their functions and source lines. */
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "analysis/stacks/state.h"
#include "util/alloc.h"

#define NO_IMAGE 1

/* @path is a key of stacks->files. */
static const char *build_id_of(const char *path)
{
	return path + strlen(path) + 1;
}

static struct sym_image *image_of(struct stacks *stacks, uint32_t file)
{
	const char *path = intern_key(&stacks->files, file);
	uint64_t *image = intern_value(&stacks->files, file);

	if (!*image)
		*image = (uintptr_t)sym_image_find(stacks->cache, path, build_id_of(path)) ?:
											     NO_IMAGE;
	if (*image != NO_IMAGE)
		return (struct sym_image *)(uintptr_t)*image;
	if (path[0] == '/')
		stacks->missing = path;
	return NULL;
}

const char *stacks_missing_file(const struct stacks *stacks)
{
	return stacks->missing;
}

const char *stacks_stripped_file(const struct stacks *stacks, const char **build_id)
{
	const char *path = stacks->stripped ? intern_key(&stacks->files, stacks->stripped) : NULL;

	*build_id = path ? build_id_of(path) : NULL;
	return path;
}

static bool same_boot(const struct trace_meta *meta)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	char id[37] = "";

	if (!file)
		return false;
	if (!fgets(id, sizeof(id), file))
		id[0] = '\0';
	fclose(file);
	return id[0] && strcmp(id, meta->boot_id) == 0;
}

/* Lines need the running kernel's debug data, which libdwfl finds where packages put it. */
static Dwfl *open_kernel(const struct trace_meta *meta)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_kernel_find_elf,
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_linux_kernel_module_section_address,
	};
	struct utsname system;
	char path[160];
	Dwfl *dwfl;

	if (!same_boot(meta) || uname(&system))
		return NULL;
	/* Without the debug package, searching for each module's file would be long and in vain. */
	snprintf(path, sizeof(path), "/usr/lib/debug/boot/vmlinux-%s", system.release);
	if (access(path, R_OK))
		return NULL;
	/* libdwfl would otherwise download debug data unasked. */
	unsetenv("DEBUGINFOD_URLS");
	dwfl = dwfl_begin(&callbacks);
	if (!dwfl)
		return NULL;
	dwfl_linux_kernel_report_kernel(dwfl);
	dwfl_linux_kernel_report_modules(dwfl);
	dwfl_report_end(dwfl, NULL, NULL);
	return dwfl;
}

void stacks_close_kernel(struct stacks *stacks)
{
	dwfl_end(stacks->kernel);
}

static void name_kernel(struct stacks *stacks, const struct place *place, struct frame *frame)
{
	const char *symbol;
	Dwfl_Module *module;
	GElf_Off offset;
	Dwfl_Line *line;
	GElf_Sym entry;
	int number = 0;

	if (!place->name)
		return;
	frame->function = intern_key(&stacks->texts, place->name);
	if (!stacks->kernel_tried)
		stacks->kernel = open_kernel(trace_meta(stacks->trace));
	stacks->kernel_tried = true;
	module = stacks->kernel ? dwfl_addrmodule(stacks->kernel, place->offset) : NULL;
	if (!module)
		return;
	/* What lies there now may not be what lay there then. */
	symbol = dwfl_module_addrinfo(module, place->offset, &offset, &entry, NULL, NULL, NULL);
	if (!symbol || strncmp(symbol, frame->function, strlen(symbol)) != 0)
		return;
	line = dwfl_module_getsrc(module, place->offset - 1);
	frame->file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
	frame->line = number;
}

static void name_source(const struct stacks *stacks, const struct place *place, struct frame *frame)
{
	const struct source_frame *source = intern_key(&stacks->sources, place->name);

	frame->function = intern_key(&stacks->texts, source->function);
	frame->image = intern_key(&stacks->texts, source->image);
	frame->file = source->line ? intern_key(&stacks->texts, source->file) : NULL;
	frame->line = source->line;
}

static void name_place(struct stacks *stacks, const struct place *place, struct frames *frames)
{
	struct frame frame = { .offset = place->offset };
	struct sym_frame names[SYM_MAX_INLINED];
	struct sym_image *image;
	size_t count;

	if (place->kind == PLACE_KERNEL)
		name_kernel(stacks, place, &frame);
	if (place->kind == PLACE_SOURCE)
		name_source(stacks, place, &frame);
	if (place->kind != PLACE_FILE) {
		frames->at[frames->count++] = frame;
		return;
	}
	frame.image = intern_key(&stacks->files, place->name);
	image = image_of(stacks, place->name);
	count = sym_name((struct sym_place){ image, place->offset }, SYM_LINES, names);
	if (names[0].start && !stacks->stripped)
		stacks->stripped = place->name;
	for (size_t i = 0; i < count; i++) {
		frame.function = names[i].function;
		frame.file = names[i].file;
		frame.line = names[i].line;
		frame.inlined = i + 1 < count;
		frames->at[frames->count++] = frame;
	}
}

static bool is_preload(const struct stacks *stacks, const struct place *place)
{
	return place->kind == PLACE_FILE &&
	       strstr(intern_key(&stacks->files, place->name), "/libetap-preload.so");
}

void stacks_name(struct stacks *stacks, uint32_t path, struct frames *frames)
{
	const struct place *places = path ? intern_key(&stacks->paths, path) : NULL;
	size_t count = path ? intern_size(&stacks->paths, path) / sizeof(*places) : 0;

	frames->count = 0;
	frames->cut = false;
	for (size_t i = 0; i < count && !frames->cut; i++) {
		const char *function;

		frames->cut = places[i].kind == PLACE_CUT ||
			      frames->count + SYM_MAX_INLINED > STACKS_MAX_FRAMES;
		if (frames->cut || is_preload(stacks, &places[i]))
			continue;
		name_place(stacks, &places[i], frames);
		function = frames->at[frames->count - 1].function;
		if (function && places[i].kind != PLACE_SOURCE && strcmp(function, "main") == 0)
			break;
	}
}

bool frame_is_of_threading(const struct frame *frame)
{
	static const char *const files[] = { "threading.py", "queue.py" };

	for (size_t i = 0; frame->file && i < ARRAY_SIZE(files); i++)
		if (strstr(frame->file, "/python3.") && !strcmp(basename(frame->file), files[i]))
			return true;
	return false;
}

static bool is_wrapper(const struct frame *frame)
{
	static const char *const prefixes[] = { "std::",	"__gthread_", "__gnu_cxx::",
						"operator new", "core::",     "alloc::",
						"<std::",	"java.",      "jdk.internal." };

	for (size_t i = 0; frame->function && i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(frame->function, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return (frame->file && strstr(frame->file, "/include/c++/")) ||
	       frame_is_of_threading(frame) ||
	       (frame->image &&
		(strstr(frame->image, "/libstdc++.so") || strstr(frame->image, "/libc.so") ||
		 strstr(frame->image, "/libjvm.so")));
}

const struct frame *frames_caller(const struct frames *frames)
{
	for (size_t i = 0; i < frames->count; i++)
		if (!is_wrapper(&frames->at[i]))
			return &frames->at[i];
	return frames->count ? frames->at : NULL;
}

const char *stacks_variable(struct stacks *stacks, uint32_t handle, uint64_t address)
{
	const struct space *space = stacks->handles[handle].space;
	const struct segment *segment = space ? space_find(space, address) : NULL;
	struct sym_image *image = segment ? image_of(stacks, segment->file) : NULL;
	const char *name;
	uint64_t offset;
	char *text;

	name = image ? sym_variable(image, address - segment->bias, &offset) : NULL;
	if (!name || !offset)
		return name;
	text = xasprintf("%s+0x%" PRIx64, name, offset);
	name = stacks_keep(stacks, text);
	free(text);
	return name;
}
