// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Keys for the names of interrupts and slab caches. A text's address finds its slot, and its bytes
 * confirm it, as the kernel may reuse the address for another name. Slots are never given up.
 */
#include <linux/hash.h>
#include <linux/preempt.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "name.h"
#include "texts.h"

#define SLOT_BITS 12
#define MAX_PROBES 32
/* Enough for the slab caches of a busy machine, which all come within milliseconds. */
#define FIRST_BURST 512

enum {
	FREE,
	CLAIMED,
	READY
};

struct slot {
	u32 state;
	u16 kind;
	char text[58];
};

static struct slot *slots;

int etap_texts_prepare(void)
{
	if (!slots)
		slots = vzalloc(sizeof(*slots) << SLOT_BITS);
	return slots ? etap_names_reserve(FIRST_BURST) : -ENOMEM;
}

static noinline u32 publish(struct slot *slot, u16 kind, const char *text)
{
	const u32 key = slot - slots + 1;
	const size_t length = strnlen(text, sizeof(slot->text) - 1);
	bool published;

	slot->kind = kind;
	memcpy(slot->text, text, length);
	slot->text[length] = 0;
	published = etap_name_publish(kind, key, slot->text, length + 1);
	/* Pairs with the acquire in etap_text_key(). */
	smp_store_release(&slot->state, published ? READY : FREE);
	return published ? key : 0;
}

u32 etap_text_key(u16 kind, const char *text)
{
	const u32 first = hash_ptr(text, SLOT_BITS);
	u32 probe;

	if (!text)
		return 0;
	for (probe = 0; probe < MAX_PROBES; probe++) {
		struct slot *slot = &slots[(first + probe) % (1 << SLOT_BITS)];
		const u32 state = smp_load_acquire(&slot->state); /* pairs with publish() */

		if (state == READY && slot->kind == kind &&
		    !strncmp(slot->text, text, sizeof(slot->text) - 1))
			return slot - slots + 1;
		if (state == FREE && in_nmi())
			break;
		if (state == FREE && cmpxchg(&slot->state, FREE, CLAIMED) == FREE)
			return publish(slot, kind, text);
	}
	if (!in_nmi())
		etap_name_lost();
	return 0;
}

void etap_texts_exit(void)
{
	vfree(slots);
}
