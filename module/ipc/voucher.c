// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes vouchers, and keeps the names of the latest ones for captures that start later. */
#include <linux/cred.h>
#include <linux/random.h>

#include "ipc.h"
#include "name.h"
#include "parts.h"

#define NR_LASTING 4096
#define NR_BRIEF 16384

/* Two rings, so that a voucher per request does not evict those of whole commands. */
static struct etap_name *lasting[NR_LASTING], *brief[NR_BRIEF];
static atomic_t next_lasting, next_brief;

static struct etap_name **next_slot(u32 flags)
{
	if (flags & ETAP_VOUCHER_LASTING)
		return &lasting[(u32)atomic_inc_return(&next_lasting) % NR_LASTING];
	return &brief[(u32)atomic_inc_return(&next_brief) % NR_BRIEF];
}

long etap_voucher_create_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_voucher_create *call = arg;
	struct etap_voucher_name *about = &call->name;
	const size_t length = strnlen(about->name, sizeof(about->name));
	struct etap_name *name;

	if (length == sizeof(about->name) || about->reserved)
		return -EINVAL;
	memset(about->name + length, 0, sizeof(about->name) - length);
	about->flags = call->flags;
	about->uid = from_kuid(&init_user_ns, current_euid());
	etap_work_appears();
	do
		call->voucher = get_random_u64();
	while (!call->voucher);
	if (!length && !(call->flags & ETAP_VOUCHER_TRACEPARENT))
		return 0;
	etap_names_reserve(1);
	name = etap_name_publish(ETAP_NAME_VOUCHER, call->voucher, about, sizeof(*about));
	if (name)
		etap_name_retire(xchg(next_slot(call->flags), name));
	else
		etap_ipc_count(unnamed);
	return 0;
}
