// SPDX-License-Identifier: MIT
/* Finds the separate debug files of an image, and images that are not where they were. */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "internal.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* What a debug file must match: a build id, or without one the checksum in the debug link. */
struct search {
	const struct sym_image *image;
	struct sym_elf *found;
	const char *build_id;
	GElf_Word checksum;
};

unsigned long sym_checksum(int fd, off_t from, off_t to)
{
	unsigned char block[16384];
	uLong sum = 0;

	while (from < to) {
		const bool fills_block = to - from > (off_t)sizeof(block);
		ssize_t got =
			pread(fd, block, fills_block ? sizeof(block) : (size_t)(to - from), from);

		if (got <= 0)
			break;
		sum = crc32(sum, block, (uInt)got);
		from += got;
	}
	return sum;
}

static bool take_if_right(const struct search *search, int fd)
{
	char build_id[2 * SYM_BUILD_ID_MAX + 1];

	if (!sym_elf_open(search->found, fd, ELF_C_READ))
		return false;
	sym_elf_build_id(search->found->elf, build_id);
	if (search->build_id[0] ? !strcmp(build_id, search->build_id) :
				  sym_checksum(fd, 0, INT64_MAX) == search->checksum)
		return true;
	sym_elf_close(search->found);
	return false;
}

/* Returns -1 for the image's own file, which a debug folder may hold too. */
static int open_other(const struct sym_image *image, pid_t root, const char *path,
		      struct stat *status)
{
	int fd = sym_open_under(image->status.st_dev, root, path, true, status);

	if (fd < 0 || status->st_ino != image->status.st_ino ||
	    status->st_dev != image->status.st_dev)
		return fd;
	close(fd);
	return -1;
}

/* The image's owner chose @path, so it must name a file that is public or that user's own. */
static bool try_path(const struct search *search, const char *path)
{
	const struct sym_image *image = search->image;
	pid_t roots[] = { 0, image->seen_in };

	for (size_t i = 0; i < (image->seen_in ? 2U : 1U); i++) {
		struct stat status;
		int fd = open_other(image, roots[i], path, &status);

		if (fd < 0)
			continue;
		if (!(status.st_mode & S_IROTH) && status.st_uid != image->status.st_uid)
			close(fd);
		else if (take_if_right(search, fd))
			return true;
	}
	return false;
}

/* Tries @name and @suffix in each folder that the user named. */
static bool try_debug_dirs(const struct search *search, const char *name, const char *suffix)
{
	for (uint32_t id = 1; id <= sym_debug_dirs.count; id++) {
		char path[PATH_MAX];
		struct stat status;

		snprintf(path, sizeof(path), "%s/%s%s",
			 (const char *)intern_key(&sym_debug_dirs, id), name, suffix);
		if (take_if_right(search, open_other(search->image, 0, path, &status)))
			return true;
	}
	return false;
}

static bool try_build_id(const struct search *search)
{
	char path[sizeof(DEBUG_ROOT) + 2 * SYM_BUILD_ID_MAX + 32];

	if (!search->build_id[0])
		return false;
	snprintf(path, sizeof(path), DEBUG_ROOT "/.build-id/%.2s/%s.debug", search->build_id,
		 search->build_id + 2);
	return try_debug_dirs(search, path + sizeof(DEBUG_ROOT), "") || try_path(search, path);
}

static bool try_beside(const struct search *search, const char *before, const char *after,
		       const char *name)
{
	const char *own = search->image->path, *slash = strrchr(own, '/');
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%.*s%s/%s", before, slash ? (int)(slash - own) : 0, own,
		 after, name);
	return try_path(search, path);
}

static bool try_link(const struct search *search, const char *link)
{
	return !strchr(link, '/') &&
	       (try_beside(search, "", "", link) || try_beside(search, "", "/.debug", link) ||
		try_beside(search, DEBUG_ROOT, "", link) || try_debug_dirs(search, link, ""));
}

/* As NAME.debug, or as an unstripped copy. Without a build id nothing would prove a match. */
static bool try_own_name(const struct search *search)
{
	const char *name = basename(search->image->path);

	return search->build_id[0] &&
	       (try_debug_dirs(search, name, ".debug") || try_debug_dirs(search, name, ""));
}

static bool try_download(const struct search *search)
{
	return take_if_right(search, sym_download("debuginfo", search->build_id));
}

void sym_find_debug_file(struct sym_image *image)
{
	struct search search = { image, &image->debug, image->build_id, 0 };
	const char *link = dwelf_elf_gnu_debuglink(image->file.elf, &search.checksum);
	GElf_Shdr header;

	if (sym_elf_section(image->file.elf, ".debug_info", &header) || try_build_id(&search) ||
	    (link && try_link(&search, link)) || try_own_name(&search))
		return;
	try_download(&search);
}

bool sym_find_shared_debug_file(struct sym_image *image, Dwarf *dwarf)
{
	char build_id[2 * SYM_BUILD_ID_MAX + 1];
	struct search search = { image, &image->shared_debug, build_id, 0 };
	const char *name;
	const void *bytes;
	ssize_t size = dwarf ? dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes) : 0;

	if (size <= 0)
		return !size;
	sym_hex(bytes, (size_t)size, build_id);
	if (!build_id[0])
		return false;
	return try_build_id(&search) ||
	       (name[0] == '/' ? try_path(&search, name) : try_beside(&search, "", "", name)) ||
	       try_download(&search);
}

/* Takes over @fd. */
static struct sym_image *image_if_right(struct sym_cache *cache, int fd, const char *path,
					const char *build_id)
{
	struct sym_image *image;

	if (fd < 0)
		return NULL;
	image = sym_image_open(cache, fd, path);
	close(fd);
	return image && (!build_id || !strcmp(image->build_id, build_id)) ? image : NULL;
}

struct sym_image *sym_image_find(struct sym_cache *cache, const char *path, const char *build_id)
{
	struct stat status;
	int fd = sym_open_under(0, 0, path, true, &status);
	struct sym_image *image = image_if_right(cache, fd, path, build_id);

	if (image || !build_id || !build_id[0])
		return image;
	for (uint32_t id = 1; !image && id <= sym_debug_dirs.count; id++) {
		char copy[PATH_MAX];

		snprintf(copy, sizeof(copy), "%s/%s", (const char *)intern_key(&sym_debug_dirs, id),
			 basename(path));
		fd = sym_open_under(0, 0, copy, true, &status);
		image = image_if_right(cache, fd, path, build_id);
	}
	return image ?: image_if_right(cache, sym_download("executable", build_id), path, build_id);
}
