// SPDX-License-Identifier: MIT
/* Finds the loaded object that holds an address. */
#include <dlfcn.h>
#include <string.h>

#include "preload/unwind.h"

const ElfW(Phdr) * object_header(const struct object *object, uint32_t type, uintptr_t address)
{
	for (unsigned int i = 0; i < object->nr_headers; i++) {
		const ElfW(Phdr) *header = &object->headers[i];

		if (header->p_type == type &&
		    (!address || address - object->bias - header->p_vaddr < header->p_memsz))
			return header;
	}
	return NULL;
}

struct search {
	uintptr_t address;
	struct object *object;
};

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
	const struct search *search = context;

	(void)size;
	*search->object = (struct object){ info->dlpi_name, info->dlpi_addr, info->dlpi_phdr,
					   info->dlpi_phnum };
	return object_header(search->object, PT_LOAD, search->address) != NULL;
}

bool object_find(uintptr_t address, struct object *object)
{
	struct search search = { address, object };
	struct dl_find_object found;
	const ElfW(Ehdr) * elf;

	/* Unlike dl_iterate_phdr(), this takes no lock of the loader's. */
	if (!address || _dl_find_object((void *)address, &found))
		return false;
	elf = found.dlfo_map_start;
	if (!memcmp(elf->e_ident, ELFMAG, SELFMAG) &&
	    elf->e_phoff + elf->e_phnum * sizeof(ElfW(Phdr)) <= 4096) {
		*object = (struct object){ found.dlfo_link_map->l_name, found.dlfo_link_map->l_addr,
					   (const void *)((const char *)elf + elf->e_phoff),
					   elf->e_phnum };
		return true;
	}
	/* Its program headers are not in its first page. */
	return dl_iterate_phdr(visit, &search);
}
