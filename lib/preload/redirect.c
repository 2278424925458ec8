// SPDX-License-Identifier: MIT
/*
 * Makes libc's own symbols for its allocator lead to the hooks. A plug-in that is opened with
 * RTLD_DEEPBIND looks in libc before any preloaded library, and so does dlsym() on libc's handle.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/preload.h"
#include "preload/unwind.h"

struct symbol_table {
	struct object object;
	ElfW(Sym) * symbols;
	const char *names;
	const uint32_t *hash; /* in the GNU format */
};

/* Of the object that holds @address. */
static bool find_table(const void *address, struct symbol_table *table)
{
	const ElfW(Phdr) * header;

	*table = (struct symbol_table){ 0 };
	if (!object_find((uintptr_t)address, &table->object) ||
	    !(header = object_header(&table->object, PT_DYNAMIC, 0)))
		return false;
	/* The loader has turned these entries into addresses. */
	for (const ElfW(Dyn) *entry = (const void *)(table->object.bias + header->p_vaddr);
	     entry->d_tag; entry++) {
		if (entry->d_tag == DT_SYMTAB)
			table->symbols = (void *)entry->d_un.d_ptr;
		else if (entry->d_tag == DT_STRTAB)
			table->names = (const void *)entry->d_un.d_ptr;
		else if (entry->d_tag == DT_GNU_HASH)
			table->hash = (const void *)entry->d_un.d_ptr;
	}
	return table->symbols && table->names && table->hash;
}

static ElfW(Sym) * find_symbol(const struct symbol_table *table, const char *name)
{
	const uint32_t nr_buckets = table->hash[0], first = table->hash[1];
	const uint32_t *buckets = table->hash + 4 + table->hash[2] * (sizeof(ElfW(Addr)) / 4);
	const uint32_t *chains = buckets + nr_buckets;
	uint32_t hash = 5381;

	for (const char *c = name; *c; c++)
		hash = hash * 33 + (unsigned char)*c;
	for (uint32_t i = buckets[hash % nr_buckets]; i >= first; i++) {
		if (strcmp(table->names + table->symbols[i].st_name, name) == 0)
			return &table->symbols[i];
		if (chains[i - first] & 1)
			break;
	}
	return NULL;
}

static bool set_value(const struct object *object, ElfW(Sym) * symbol, uintptr_t address)
{
	const ElfW(Phdr) *segment = object_header(object, PT_LOAD, (uintptr_t)symbol);
	void *page = (void *)((uintptr_t)&symbol->st_value & -(uintptr_t)getpagesize());
	const int rights = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			   (segment->p_flags & PF_X ? PROT_EXEC : 0);

	if (mprotect(page, 1, rights | PROT_WRITE))
		return false;
	/* The loader adds the bias again, and the sum may wrap. */
	symbol->st_value = address - object->bias;
	mprotect(page, 1, rights);
	return true;
}

bool redirect_allocator(void)
{
	static const char *const names[] = { "malloc", "calloc",	"realloc",
					     "free",   "reallocarray",	"memalign",
					     "valloc", "aligned_alloc", "posix_memalign",
					     "pvalloc" };
	struct symbol_table libc, own;

	if (!find_table(heap_allocator(), &libc) || !find_table(names, &own))
		return false;
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		ElfW(Sym) *symbol = find_symbol(&libc, names[i]);
		const ElfW(Sym) *hook = find_symbol(&own, names[i]);

		if (!symbol || !hook ||
		    !set_value(&libc.object, symbol, own.object.bias + hook->st_value))
			return false;
	}
	return true;
}
