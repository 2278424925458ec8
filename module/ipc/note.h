/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What travels with a message, from its send to its receive. */
#ifndef ETAP_IPC_NOTE_H
#define ETAP_IPC_NOTE_H

#include <linux/types.h>

/* Whom a piece of work is for. A label has its user in the upper half. */
struct etap_work {
	u64 voucher;
	u64 label;
};

struct etap_note {
	u64 id;
	struct etap_work work;
	u32 sender;
	s16 prio;
	u16 flags; /* ETAP_IPC_* */
};

static inline bool etap_work_none(const struct etap_work *work)
{
	return !(work->voucher | work->label);
}

static inline bool etap_work_same(const struct etap_work *one, const struct etap_work *other)
{
	return one->voucher == other->voucher && one->label == other->label;
}

#endif
