// SPDX-License-Identifier: MIT
/* Keeps a site for each name that a probe is given at run time, with no lock and no malloc(). */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "site.h"

/* At most half are taken, so a search is short and always finds a free one. */
#define SLOTS (2 * ETAP_MAX_NAMES)

struct entry {
	struct etap_site site;
	char name[ETAP_EVENT_NAME_SIZE + 1]; /* one that is too long stays so, and is refused */
};

/* Only the pages that are used take memory. */
struct names {
	uint32_t count;
	uint16_t slots[SLOTS]; /* 1 + the index of an entry, or 0 */
	struct entry entries[ETAP_MAX_NAMES];
};

/* Stands for every name until the process is connected. */
static const unsigned char never;
static struct etap_site silent = { .status = &never, .bound = { 0, ETAP_STAGE_SIZE } };

/* NULL if there is no memory. */
static struct names *names_at(void **place)
{
	void *names = __atomic_load_n(place, __ATOMIC_ACQUIRE), *made;
	int saved_errno;

	if (likely(names))
		return names;
	saved_errno = errno;
	made = mmap(NULL, sizeof(struct names), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	errno = saved_errno;
	if (made == MAP_FAILED)
		return NULL;
	if (__atomic_compare_exchange_n(place, &names, made, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return made;
	munmap(made, sizeof(struct names));
	return names;
}

/* Gives what a slot holds for the new entry, or 0 if there is no room. */
static uint16_t add_entry(struct names *names, const struct etap_site *model, const char *name,
			  size_t size)
{
	struct entry *entry;
	uint32_t index;

	if (__atomic_load_n(&names->count, __ATOMIC_RELAXED) >= ETAP_MAX_NAMES)
		return 0;
	index = __atomic_fetch_add(&names->count, 1, __ATOMIC_RELAXED);
	if (index >= ETAP_MAX_NAMES)
		return 0;
	entry = &names->entries[index];
	memcpy(entry->name, name, size);
	entry->site = (struct etap_site)ETAP_SITE_INIT(model->kind, model->subsystem, entry->name,
						       model->fields, model->nfields);
	return (uint16_t)(index + 1);
}

/* FNV-1a */
static uint32_t hash(const char *name, size_t size)
{
	uint32_t sum = 2166136261U;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ (unsigned char)name[i]) * 16777619U;
	return sum;
}

/* NULL if the name is new and there is no room. */
static struct etap_site *find_or_add(struct names *names, const struct etap_site *model,
				     const char *name, size_t size)
{
	uint16_t added = 0;

	for (uint32_t at = hash(name, size);; at++) {
		uint16_t *const slot = &names->slots[at % SLOTS];
		uint16_t found = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		struct entry *entry;

		if (!found) {
			added = added ?: add_entry(names, model, name, size);
			if (!added)
				return NULL;
			if (__atomic_compare_exchange_n(slot, &found, added, false,
							__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
				found = added;
		}
		entry = &names->entries[found - 1];
		if (!entry->name[size] && !memcmp(entry->name, name, size))
			return &entry->site;
	}
}

/* As with any site, only the first call looks for the module. */
static bool is_connected(struct etap_site *model)
{
	if (likely(__atomic_load_n(&etap_connected, __ATOMIC_ACQUIRE)))
		return true;
	if (!ETAP_SITE_ON(model))
		return false;
	if (!etap_device_attach())
		return true;
	__atomic_store_n(&model->status, &etap_connected, __ATOMIC_RELAXED);
	return false;
}

struct etap_site *etap_site_named(struct etap_site *model, void **place, struct etap_arg name)
{
	const char *const text = name.value ? (const char *)(uintptr_t)name.value : "";
	const size_t most = name.size < ETAP_EVENT_NAME_SIZE ? name.size : ETAP_EVENT_NAME_SIZE;
	struct names *names;

	if (!is_connected(model))
		return &silent;
	names = names_at(place);
	return (names ? find_or_add(names, model, text, strnlen(text, most)) : NULL) ?: model;
}
