/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What each user may take of the module's staging pages and event table. */
#ifndef ETAP_QUOTA_H
#define ETAP_QUOTA_H

#include <linux/uidgid.h>

enum etap_resource {
	ETAP_QUOTA_STAGES,
	ETAP_QUOTA_DEFINITION_BYTES,
	ETAP_NR_RESOURCES
};

/* The user that pays for the calling thread: the one who made its user namespace, if it has one. */
kuid_t etap_quota_payer(void);

/* Both may sleep. Root is not counted. Gives 0, -EDQUOT or -ENOMEM. */
int etap_quota_charge(kuid_t payer, enum etap_resource resource, unsigned int amount);
void etap_quota_refund(kuid_t payer, enum etap_resource resource, unsigned int amount);

void etap_quotas_exit(void);

#endif
