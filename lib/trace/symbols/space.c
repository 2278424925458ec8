// SPDX-License-Identifier: MIT
/* Keeps the executable mappings of one process, and finds the image behind each. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "runtimes/runtime.h"

#define DELETED " (deleted)"

struct sym_space {
	struct sym_cache *cache;
	pid_t pid, parent;
	struct sym_ranges mappings, registered;
	struct sym_jit jit;
	struct sym_runtimes *runtimes; /* NULL until it is needed */
	bool may_have_new_runtime;
	bool examines_program;
};

struct sym_space *sym_space_new(struct sym_cache *cache, pid_t pid)
{
	struct sym_space *space = calloc(1, sizeof(*space));

	if (space) {
		space->cache = cache;
		space->pid = pid;
	}
	return space;
}

struct sym_space *sym_space_fork(const struct sym_space *parent, pid_t pid)
{
	struct sym_space *space = sym_space_new(parent->cache, pid);

	if (!space)
		return NULL;
	space->parent = parent->pid;
	if (pid == parent->pid && parent->runtimes) {
		space->runtimes = parent->runtimes;
		space->runtimes->references++;
	}
	space->examines_program = sym_runtimes_any(parent->runtimes);
	space->may_have_new_runtime = space->examines_program || parent->may_have_new_runtime;
	if (!sym_ranges_copy(&space->mappings, &parent->mappings) &&
	    !sym_ranges_copy(&space->registered, &parent->registered))
		return space;
	sym_space_free(space);
	return NULL;
}

void sym_space_clear(struct sym_space *space)
{
	sym_ranges_free(&space->mappings);
	sym_ranges_free(&space->registered);
	sym_ranges_free(&space->jit.code);
	space->jit = (struct sym_jit){ 0 };
	sym_runtimes_put(&space->runtimes);
	space->may_have_new_runtime = space->examines_program = false;
}

void sym_space_free(struct sym_space *space)
{
	if (space)
		sym_space_clear(space);
	free(space);
}

static bool is_anonymous(const char *path)
{
	return (path[0] != '/' && strcmp(path, "[vdso]") != 0) || path[1] == '/' ||
	       !strcmp(path, "/dev/zero") || !strcmp(path, "/anon_hugepage");
}

static int add_mapping(struct sym_ranges *ranges, const struct sym_mapping *mapping)
{
	struct sym_content *content = sym_ranges_put(ranges, mapping->start, mapping->size,
						     mapping->offset, mapping->path);
	size_t length = strlen(mapping->path), mark = strlen(DELETED);

	if (!content)
		return -ENOMEM;
	if (length > mark && !strcmp(content->text + length - mark, DELETED))
		content->text[length - mark] = 0;
	if (is_anonymous(content->text))
		content->text[0] = 0;
	content->device = mapping->device;
	content->inode = mapping->inode;
	content->mapped_at = mapping->mapped_at;
	return 0;
}

int sym_space_map(struct sym_space *space, const struct sym_mapping *mapping)
{
	if (mapping->inode && space->registered.count)
		sym_ranges_put(&space->registered, mapping->start, mapping->size, 0, NULL);
	space->may_have_new_runtime |= sym_is_runtime_file(mapping->path);
	return add_mapping(&space->mappings, mapping);
}

int sym_space_register(struct sym_space *space, uint64_t start, uint64_t size, uint64_t offset,
		       struct sym_image *image)
{
	struct sym_content *content;

	if (space->registered.count >= SYM_MAX_REGISTERED)
		return -E2BIG;
	content = sym_ranges_put(&space->registered, start, size, offset, "");
	if (!content)
		return start + size <= start ? -EINVAL : -ENOMEM;
	content->registered = sym_image_get(image);
	return 0;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_executable(char *line, struct sym_mapping *mapping)
{
	unsigned int major;
	char *at;

	*mapping = (struct sym_mapping){ .start = strtoull(line, &at, 16) };
	if (*at != '-')
		return false;
	mapping->size = strtoull(at + 1, &at, 16) - mapping->start;
	if (strnlen(at, 6) < 6 || at[3] != 'x')
		return false;
	mapping->offset = strtoull(at + 6, &at, 16);
	major = (unsigned int)strtoul(at, &at, 16);
	if (*at != ':')
		return false;
	mapping->device = makedev(major, (unsigned int)strtoul(at + 1, &at, 16));
	mapping->inode = strtoull(at, &at, 10);
	at[strcspn(at, "\n")] = 0;
	mapping->path = at + strspn(at, " ");
	return true;
}

struct maps_job {
	pid_t pid;
	int error;
	struct sym_ranges mappings;
};

static void read_maps(void *data)
{
	struct maps_job *job = data;
	struct sym_mapping mapping;
	char path[64], *line = NULL;
	size_t capacity = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", sym_live_thread(job->pid));
	maps = fopen(path, "re");
	job->error = maps ? 0 : -errno;
	if (!maps)
		return;
	while (!job->error && getline(&line, &capacity, maps) > 0)
		if (parse_executable(line, &mapping))
			job->error = add_mapping(&job->mappings, &mapping);
	free(line);
	fclose(maps);
}

static void discard_maps(void *job)
{
	sym_ranges_free(&((struct maps_job *)job)->mappings);
}

/* Whether each file of @before is still at its place in @now. */
static bool are_same_files(const struct sym_ranges *before, const struct sym_ranges *now)
{
	for (size_t i = 0; i < before->count; i++) {
		const struct sym_range *range = sym_ranges_find(now, before->at[i].start);
		const uint64_t inode = before->at[i].content->inode;

		if (inode && (!range || range->content->inode != inode))
			return false;
	}
	return true;
}

int sym_space_load(struct sym_space *space)
{
	struct maps_job job = { .pid = space->pid, .error = -ETIMEDOUT };

	/* A process that waits for a hung file system in mmap() keeps its list locked. */
	offload_run(&(struct offload_job){ OFFLOAD_PROCESS(space->pid), read_maps, discard_maps,
					   &job, sizeof(job) });
	if (job.error || !job.mappings.count) {
		discard_maps(&job);
		return job.error ?: -ESRCH;
	}
	/* The process may have run another program since the records that were missed. */
	if (!are_same_files(&space->mappings, &job.mappings))
		sym_runtimes_put(&space->runtimes);
	sym_ranges_free(&space->mappings);
	space->mappings = job.mappings;
	space->may_have_new_runtime = true;
	return 0;
}

/*
 * Devices are not compared, since overlayfs and btrfs give stat() another one than the mapping
 * has. A rebuilt program often gets its old inode again, which only its time gives away.
 */
static bool is_mapped_file(const struct sym_content *content, const struct stat *status)
{
	if (content->inode && status->st_ino != content->inode)
		return false;
	return !content->mapped_at || status->st_mtime <= content->mapped_at ||
	       status->st_mtime > time(NULL) + 1;
}

static struct sym_image *try_file(struct sym_space *space, const struct sym_content *content,
				  pid_t root, const char *path)
{
	struct sym_image *image = NULL;
	struct stat status;
	int fd = sym_open_under(content->device, root, path, true, &status);

	if (fd < 0)
		return NULL;
	/* What /proc links to is in use by the process, so its inode cannot have been reused. */
	if (path == content->text ? is_mapped_file(content, &status) :
				    status.st_ino == content->inode)
		image = sym_image_open(space->cache, fd, content->text);
	close(fd);
	/* A deleted program's debug file is still under its process's root. */
	if (image && (root || path != content->text))
		image->seen_in = root ?: space->pid;
	return image;
}

static struct sym_image *open_image(struct sym_space *space, const struct sym_range *range)
{
	const struct sym_content *content = range->content;
	struct sym_image *image = try_file(space, content, space->pid, content->text);
	uint64_t file[] = { content->device, content->inode };
	struct intern *known = &space->cache->by_inode;
	char path[96];
	pid_t thread;
	uint32_t id;

	/* The process may have gone, and its file too. */
	if (!image && space->parent)
		image = try_file(space, content, space->parent, content->text);
	if (!image)
		image = try_file(space, content, 0, content->text);
	if (!content->inode)
		return image;
	thread = image ? space->pid : sym_live_thread(space->pid);
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread,
		 range->start, range->end);
	if (!image)
		image = try_file(space, content, 0, path);
	snprintf(path, sizeof(path), "/proc/%d/exe", thread);
	if (!image)
		image = try_file(space, content, 0, path);
	id = intern_add(known, file, sizeof(file));
	if (id && image)
		*sym_pointer(known, id) = image;
	if (!id || image)
		return image;
	image = *sym_pointer(known, id);
	if (image && sym_image_intact(image) && is_mapped_file(content, &image->status))
		return image;
	return NULL;
}

static void resolve(struct sym_space *space, const struct sym_range *range)
{
	struct sym_content *content = range->content;

	/* Its file is looked for once the file system answers again. */
	if (offload_is_stuck(content->device)) {
		content->image = NULL;
		content->failed_for = 0;
		return;
	}
	if (content->text[0] == '/')
		content->image = open_image(space, range);
	else if (range->start > UINT32_MAX)
		content->image = sym_image_vdso(space->cache);
	else
		content->image = sym_image_named(space->cache, "[vdso32]");
	content->failed_for = content->image || offload_is_stuck(content->device) ? 0 : space->pid;
	content->generation = space->cache->generation;
}

struct sym_place sym_space_find(struct sym_space *space, uint64_t address)
{
	const struct sym_range *range = sym_ranges_find(&space->registered, address);
	struct sym_content *content;
	const char *name;

	if (range)
		return (struct sym_place){ range->content->registered,
					   address - range->start + range->offset };
	range = sym_ranges_find(&space->mappings, address);
	if (!range)
		return (struct sym_place){ 0 };
	content = range->content;
	if (content->text[0] && (content->generation != space->cache->generation ||
				 (!content->image && content->failed_for != space->pid)))
		resolve(space, range);
	if (content->image)
		return (struct sym_place){ content->image, address - range->start + range->offset };
	/* Some JITs keep their code in a file that is no ELF file. */
	name = sym_jit_find(&space->jit, space->pid, address);
	if (name || !content->text[0])
		return sym_generated(space->cache, SYM_JIT, name);
	return sym_generated(space->cache, content->text, NULL);
}

void sym_space_locate(struct sym_space *space, const struct sym_image *image, uint64_t offset,
		      uint64_t *address)
{
	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct sym_range *range = &space->mappings.at[i];

		if (range->content->inode == image->status.st_ino &&
		    offset - range->offset < range->end - range->start)
			*address = range->start + offset - range->offset;
	}
}

struct sym_runtimes *sym_space_runtimes(struct sym_space *space)
{
	if (!space->runtimes)
		space->runtimes = sym_runtimes_new();
	if (!space->runtimes || !space->may_have_new_runtime)
		return space->runtimes;
	space->may_have_new_runtime = false;
	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct sym_range *range = &space->mappings.at[i];
		const char *path = range->content->text;
		/* A mapping's first and last page may reach beyond its segment. */
		const uint64_t middle = range->start + (range->end - range->start) / 2;

		if (sym_is_runtime_file(path) ||
		    (space->examines_program && sym_is_program_file(path)))
			sym_runtimes_notice(space->runtimes, sym_space_find(space, middle), middle);
	}
	return space->runtimes;
}

void sym_space_examine_program(struct sym_space *space)
{
	space->may_have_new_runtime |= !space->examines_program;
	space->examines_program = true;
}

struct sym_cache *sym_space_cache(const struct sym_space *space)
{
	return space->cache;
}

pid_t sym_space_pid(const struct sym_space *space)
{
	return space->pid;
}
