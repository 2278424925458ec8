// SPDX-License-Identifier: MIT
/* Opens images, and keeps one of each in a cache. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define MAX_SEGMENTS 1024

struct sym_cache *sym_cache_new(void)
{
	struct sym_cache *cache = calloc(1, sizeof(*cache));

	elf_version(EV_CURRENT);
	if (cache)
		cache->generation = 1;
	return cache;
}

void sym_cache_trim(struct sym_cache *cache)
{
	for (uint32_t id = 1; id <= cache->images.count; id++) {
		struct sym_image *image = *sym_pointer(&cache->images, id);

		if (image)
			sym_cfi_unload(image);
		sym_image_put(image);
	}
	intern_free(&cache->images);
	intern_free(&cache->by_inode);
	free(cache->pages);
	cache->pages = NULL;
	cache->generation++;
}

void sym_cache_free(struct sym_cache *cache)
{
	if (!cache)
		return;
	sym_cache_trim(cache);
	intern_free(&cache->rules);
	free(cache);
}

size_t sym_cache_images(const struct sym_cache *cache)
{
	return cache->images.count;
}

bool sym_elf_open(struct sym_elf *file, int fd, Elf_Cmd how)
{
	if (fd < 0)
		return false;
	file->fd = fd;
	file->elf = elf_begin(fd, how, NULL);
	if (file->elf && elf_kind(file->elf) == ELF_K_ELF)
		return true;
	elf_end(file->elf);
	file->elf = NULL;
	close(fd);
	return false;
}

void sym_elf_close(struct sym_elf *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	offload_close(file->fd);
	file->elf = NULL;
}

Elf_Scn *sym_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found;

		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

void sym_hex(const void *bytes, size_t size, char hex[2 * SYM_BUILD_ID_MAX + 1])
{
	hex[0] = 0;
	for (size_t i = 0; size <= SYM_BUILD_ID_MAX && i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
}

void sym_elf_build_id(Elf *elf, char hex[2 * SYM_BUILD_ID_MAX + 1])
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	sym_hex(bytes, size > 0 ? (size_t)size : 0, hex);
}

struct sym_image *sym_image_new(struct sym_cache *cache, const char *path, const char *key)
{
	struct sym_image *image = calloc(1, sizeof(*image));

	if (!image)
		return NULL;
	image->cache = cache;
	image->references = 1;
	image->path = strdup(path);
	image->key = strdup(key);
	if (image->path && image->key)
		return image;
	sym_image_put(image);
	return NULL;
}

struct sym_image *sym_image_get(struct sym_image *image)
{
	image->references++;
	return image;
}

void sym_image_put(struct sym_image *image)
{
	if (!image || --image->references)
		return;
	sym_image_unload(image);
	sym_cfi_unload(image);
	sym_elf_close(&image->file);
	sym_table_free(&image->symbols);
	intern_free(&image->names);
	intern_free(&image->generated);
	intern_free(&image->sources);
	intern_free(&image->chains);
	free(image->segments);
	free(image->path);
	free(image->key);
	free(image);
}

static bool read_segments(struct sym_image *image)
{
	GElf_Ehdr header;
	size_t count;

	if (!gelf_getehdr(image->file.elf, &header) || elf_getphdrnum(image->file.elf, &count) ||
	    count > MAX_SEGMENTS)
		return false;
	image->machine = header.e_machine;
	image->entry = header.e_entry;
	image->segments = calloc(count + 1, sizeof(*image->segments));
	for (size_t i = 0; image->segments && i < count; i++) {
		GElf_Phdr segment;

		if (gelf_getphdr(image->file.elf, (int)i, &segment) && segment.p_type == PT_LOAD)
			image->segments[image->segment_count++] =
				(struct sym_segment){ segment.p_offset, segment.p_vaddr,
						      segment.p_filesz };
	}
	return image->segments;
}

static struct sym_image *load(struct sym_cache *cache, int fd, const char *path,
			      const char *identity, const struct stat *status)
{
	char build_id[2 * SYM_BUILD_ID_MAX + 1];
	struct sym_image *image;
	struct sym_elf file;

	/* Read, not mapped: its owner may truncate the file, and that must not be our SIGBUS. */
	if (!sym_elf_open(&file, fcntl(fd, F_DUPFD_CLOEXEC, 3), ELF_C_READ))
		return NULL;
	sym_elf_build_id(file.elf, build_id);
	image = sym_image_new(cache, path, build_id[0] ? build_id : identity);
	if (!image) {
		sym_elf_close(&file);
		return NULL;
	}
	memcpy(image->build_id, build_id, strlen(build_id) + 1);
	image->file = file;
	image->status = *status;
	if (read_segments(image))
		return image;
	sym_image_put(image);
	return NULL;
}

static void **slot_for(struct sym_cache *cache, const char *identity)
{
	uint32_t id = intern_string(&cache->images, identity);

	return id ? sym_pointer(&cache->images, id) : NULL;
}

struct sym_image *sym_image_open(struct sym_cache *cache, int fd, const char *path)
{
	char identity[128];
	struct stat status;
	void **slot;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	snprintf(identity, sizeof(identity), "file:%jx:%jx:%jx:%jx.%lx", (uintmax_t)status.st_dev,
		 (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
		 (uintmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	slot = slot_for(cache, identity);
	if (slot && !*slot)
		*slot = load(cache, fd, path, identity, &status);
	return slot ? *slot : NULL;
}

struct sym_image *sym_image_named(struct sym_cache *cache, const char *path)
{
	void **slot = slot_for(cache, path);

	if (slot && !*slot)
		*slot = sym_image_new(cache, path, path);
	return slot ? *slot : NULL;
}

/* Every native process has the same one as ours. */
struct sym_image *sym_image_vdso(struct sym_cache *cache)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds integers. */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	void **slot = slot_for(cache, "[vdso]");
	struct stat status;
	size_t size;
	int fd;

	if (!slot || *slot || !header)
		return slot ? *slot : NULL;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (write(fd, header, size) == (ssize_t)size && !fstat(fd, &status))
		*slot = load(cache, fd, "[vdso]", "[vdso]", &status);
	close(fd);
	return *slot;
}

/* Generated code moves and its addresses are reused, so its offset is a hash of its name. */
struct sym_place sym_generated(struct sym_cache *cache, const char *path, const char *name)
{
	struct sym_place place = { sym_image_named(cache, path), 0 };
	uint32_t id;

	if (!place.image || !name)
		return place;
	place.offset = intern_hash(name, strlen(name)) >> 1;
	id = intern_add(&place.image->generated, &place.offset, sizeof(place.offset));
	if (id && !*intern_value(&place.image->generated, id))
		*intern_value(&place.image->generated, id) =
			intern_string(&place.image->names, name);
	return place;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return 31 * hash + (text ? intern_hash(text, strlen(text)) : 0);
}

/* The offset is a hash of the texts, so it means the same in every process and every save. */
uint64_t sym_add_source(struct sym_image *image, const struct sym_frame *frames, size_t count)
{
	struct sym_frame kept[SYM_MAX_INLINED];
	uint64_t offset = 0;
	uint32_t id;

	memset(kept, 0, count * sizeof(*kept));
	for (size_t i = 0; i < count; i++) {
		kept[i].function = sym_keep(image, frames[i].function);
		kept[i].file =
			frames[i].file && frames[i].line ? sym_keep(image, frames[i].file) : NULL;
		kept[i].line = frames[i].line;
		offset = hash_text(hash_text(31 * offset + kept[i].line, kept[i].function),
				   kept[i].file);
	}
	offset = offset % INT64_MAX + 1;
	id = intern_add(&image->sources, &offset, sizeof(offset));
	if (id && !*intern_value(&image->sources, id))
		*intern_value(&image->sources, id) =
			intern_add(&image->chains, kept, count * sizeof(*kept));
	return id ? offset : 0;
}

bool sym_image_address(const struct sym_image *image, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		if (offset - image->segments[i].offset < image->segments[i].size) {
			*address = offset - image->segments[i].offset + image->segments[i].address;
			return true;
		}
	}
	return false;
}

bool sym_image_intact(const struct sym_image *image)
{
	struct stat now;

	return offload_stat(image->file.fd, &now) && now.st_size == image->status.st_size &&
	       now.st_mtim.tv_sec == image->status.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == image->status.st_mtim.tv_nsec;
}

int sym_image_text(struct sym_image *image, uint64_t *address, uint64_t *size, uint64_t *offset)
{
	GElf_Shdr header;

	if (!sym_elf_section(image->file.elf, ".text", &header))
		return -ENOEXEC;
	*address = header.sh_addr;
	*size = header.sh_size;
	*offset = header.sh_offset;
	return 0;
}

const char *sym_image_path(const struct sym_image *image)
{
	return image->path;
}

const char *sym_image_build_id(const struct sym_image *image)
{
	return image->build_id;
}

const char *sym_image_key(const struct sym_image *image)
{
	return image->key;
}

bool sym_image_is_kernel(const struct sym_image *image)
{
	return image->kernel;
}

bool sym_image_is_of_runtime(const struct sym_image *image)
{
	return !strcmp(image->path, SYM_PYTHON) || !strcmp(image->path, SYM_JAVA) ||
	       !strcmp(image->path, SYM_NOTE);
}
