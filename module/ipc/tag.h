/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Notes on kernel objects that each hold one message, kept in a table beside them. */
#ifndef ETAP_IPC_TAG_H
#define ETAP_IPC_TAG_H

#include "channel.h"

/* A place tells apart the tags of one object. Those below these are offsets in a unix buffer. */
#define ETAP_TAG_CONNECT 0xffff0000U
#define ETAP_TAG_UDP 0xffff0001U
#define ETAP_TAG_QUEUE 0xffff0002U
#define ETAP_TAG_SIGNAL(number) (0xffff0100U + (number))

struct etap_tag {
	struct etap_note note;
	struct etap_channel_key key;
	u64 channel;
	u64 guard; /* tells the object from an earlier one at its address */
	u32 bytes;
	u8 end; /* the sender's */
};

/* Any context but NMI. A full set gives up one of its tags, which is counted as forgotten. */
void etap_tag_put(const void *object, u32 place, const struct etap_tag *tag);
/* Copies a tag out, unless tag is NULL. An object without one costs no lock. */
bool etap_tag_get(const void *object, u32 place, struct etap_tag *tag, bool remove);

/* Drops the tags that only the kernel's own pairing keeps, once that has stopped. */
void etap_tags_forget_pairing(void);

int etap_tags_start(void);
void etap_tags_stop(void);
void etap_tags_memory(u64 *used, u64 *limit);

#endif
