// SPDX-License-Identifier: MIT
/* Opens files whose names other users chose, and finds the separate debug files of an image. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "internal.h"

#define DEBUG_ROOT "/usr/lib/debug"

int sym_open_under(pid_t pid, const char *path, bool follow_last, struct stat *status)
{
	/* O_PATH first: opening a device or a FIFO would already do something. */
	int flags = O_PATH | O_CLOEXEC | (follow_last ? 0 : O_NOFOLLOW), found, fd = -1;
	char name[64];

	if (pid) {
		struct open_how how = { .flags = (uint64_t)flags, .resolve = RESOLVE_IN_ROOT };
		int root;

		snprintf(name, sizeof(name), "/proc/%d/root", pid);
		root = open(name, O_PATH | O_CLOEXEC);
		if (root < 0)
			return -1;
		found = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
		close(root);
	} else {
		found = open(path, flags);
	}
	if (found < 0)
		return -1;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", found);
	if (!fstat(found, status) && S_ISREG(status->st_mode))
		fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(found);
	return fd;
}

/* What a debug file must match: a build id, or without one the checksum in the debug link. */
struct search {
	const struct sym_image *image;
	struct sym_elf *found;
	const char *build_id;
	GElf_Word checksum;
};

static GElf_Word checksum_of(int fd)
{
	unsigned char block[16384];
	uLong sum = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		sum = crc32(sum, block, (uInt)got);
	return (GElf_Word)sum;
}

static bool take_if_right(const struct search *search, int fd)
{
	char build_id[2 * SYM_BUILD_ID_MAX + 1];

	if (!sym_elf_open(search->found, fd, ELF_C_READ))
		return false;
	sym_elf_build_id(search->found->elf, build_id);
	if (search->build_id[0] ? !strcmp(build_id, search->build_id) :
				  checksum_of(fd) == search->checksum)
		return true;
	sym_elf_close(search->found);
	return false;
}

/* The image's owner chose @path, so it must name a file that is public or that user's own. */
static bool try_path(const struct search *search, const char *path)
{
	const struct sym_image *image = search->image;
	pid_t roots[] = { 0, image->seen_in };

	for (size_t i = 0; i < (image->seen_in ? 2U : 1U); i++) {
		struct stat status;
		int fd = sym_open_under(roots[i], path, true, &status);

		if (fd < 0)
			continue;
		if ((!(status.st_mode & S_IROTH) && status.st_uid != image->status.st_uid) ||
		    (status.st_ino == image->status.st_ino &&
		     status.st_dev == image->status.st_dev))
			close(fd);
		else if (take_if_right(search, fd))
			return true;
	}
	return false;
}

static bool try_build_id(const struct search *search)
{
	const struct intern *dirs = &search->image->cache->debug_dirs;
	char path[PATH_MAX];

	for (uint32_t id = 0; search->build_id[0] && id <= dirs->count; id++) {
		snprintf(path, sizeof(path), "%s/.build-id/%.2s/%s.debug",
			 id ? (const char *)intern_key(dirs, id) : DEBUG_ROOT, search->build_id,
			 search->build_id + 2);
		if (try_path(search, path))
			return true;
	}
	return false;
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

static bool try_download(const struct search *search)
{
	return take_if_right(search,
			     sym_download(search->image->cache->download, search->build_id));
}

void sym_find_debug_file(struct sym_image *image)
{
	struct search search = { image, &image->debug, image->build_id, 0 };
	const char *link = dwelf_elf_gnu_debuglink(image->file.elf, &search.checksum);
	GElf_Shdr header;

	if (sym_elf_section(image->file.elf, ".debug_info", &header) || try_build_id(&search))
		return;
	if (link && !strchr(link, '/') &&
	    (try_beside(&search, "", "", link) || try_beside(&search, "", "/.debug", link) ||
	     try_beside(&search, DEBUG_ROOT, "", link)))
		return;
	try_download(&search);
}

bool sym_find_shared_debug_file(struct sym_image *image)
{
	char build_id[2 * SYM_BUILD_ID_MAX + 1];
	struct search search = { image, &image->shared_debug, build_id, 0 };
	const char *name;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(image->dwarf, &name, &bytes);

	if (size <= 0)
		return !size;
	sym_hex(bytes, (size_t)size, build_id);
	if (!build_id[0])
		return false;
	return try_build_id(&search) ||
	       (name[0] == '/' ? try_path(&search, name) : try_beside(&search, "", "", name)) ||
	       try_download(&search);
}
