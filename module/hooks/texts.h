/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Keys for the names of interrupts and slab caches, so that a record need not hold the text. */
#ifndef ETAP_HOOKS_TEXTS_H
#define ETAP_HOOKS_TEXTS_H

#include <linux/types.h>

/* Under etap_lock, before a callback asks for a key. */
int etap_texts_prepare(void);

/* The key of a name of this kind, which is published on first sight; 0 if there is no room. */
u32 etap_text_key(u16 kind, const char *text);

void etap_texts_exit(void);

#endif
