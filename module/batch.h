/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Moving staged records into the buffer, and the rules that they must pass. */
#ifndef ETAP_BATCH_H
#define ETAP_BATCH_H

#include <linux/types.h>

/* What the kernel knows of a staging page's records, whatever the page says. */
struct etap_origin {
	u32 tid;
	u32 clock;
	u64 floor; /* no record of the page is older; it moves on with each batch */
};

/*
 * Copies up to size bytes, a multiple of 8, from memory that user space may be changing, and
 * records them as one batch. Gives how many it took, or 0 if corrupt. Interrupts must be off.
 */
u32 etap_batch_move(struct etap_origin *origin, const void *records, u32 size);
/* Counts and records that a thread's page was corrupt. Interrupts must be off. */
void etap_batch_report_corrupt(const struct etap_origin *origin, u32 size);
u64 etap_batch_corrupt_count(void);

/* Under etap_lock: an app event's payload has that many words, or more if it is open-ended. */
void etap_batch_describe(u16 event, u16 words, bool open_ended);
/* Under etap_lock: whether its records are taken. The others count as dropped. */
void etap_batch_accept(u16 event, bool accept);
/* Whether a payload of that many words suits an event, which must be an app's. */
bool etap_batch_fits(u16 event, u32 words);

int etap_batch_init(void);
void etap_batch_exit(void);

#endif
