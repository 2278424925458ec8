// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keeps each user's account. */
#include "quota.h"

#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

static unsigned int limits[ETAP_NR_RESOURCES] = {
	[ETAP_QUOTA_STAGES] = 8192,
	[ETAP_QUOTA_DEFINITION_BYTES] = 2 << 20,
};
module_param_named(user_stages, limits[ETAP_QUOTA_STAGES], uint, 0644);
MODULE_PARM_DESC(user_stages, "Staging pages for each user but root (default 8192)");
module_param_named(user_definition_bytes, limits[ETAP_QUOTA_DEFINITION_BYTES], uint, 0644);
MODULE_PARM_DESC(user_definition_bytes, "Bytes of the event table for each user (default 2 MiB)");

struct account {
	struct hlist_node node;
	kuid_t payer;
	u64 used[ETAP_NR_RESOURCES];
};

static DEFINE_MUTEX(accounts_lock);
static DEFINE_HASHTABLE(accounts, 6);

kuid_t etap_quota_payer(void)
{
	const struct user_namespace *ns = current_user_ns();
	kuid_t payer = current_euid();

	/* Otherwise each subordinate uid of a user would bring a quota of its own. */
	for (; ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			payer = ns->owner;
	return payer;
}

static struct account *find(kuid_t payer)
{
	struct account *account;

	hash_for_each_possible(accounts, account, node, __kuid_val(payer))
		if (uid_eq(account->payer, payer))
			return account;
	return NULL;
}

int etap_quota_charge(kuid_t payer, enum etap_resource resource, unsigned int amount)
{
	struct account *account;
	int error = 0;

	if (uid_eq(payer, GLOBAL_ROOT_UID))
		return 0;
	mutex_lock(&accounts_lock);
	account = find(payer);
	if (!account) {
		account = kzalloc(sizeof(*account), GFP_KERNEL);
		if (account) {
			account->payer = payer;
			hash_add(accounts, &account->node, __kuid_val(payer));
		}
	}
	if (!account)
		error = -ENOMEM;
	else if (account->used[resource] + amount > READ_ONCE(limits[resource]))
		error = -EDQUOT;
	else
		account->used[resource] += amount;
	mutex_unlock(&accounts_lock);
	return error;
}

void etap_quota_refund(kuid_t payer, enum etap_resource resource, unsigned int amount)
{
	struct account *account;

	mutex_lock(&accounts_lock);
	account = find(payer);
	if (account) {
		account->used[resource] -= amount;
		if (!memchr_inv(account->used, 0, sizeof(account->used))) {
			hash_del(&account->node);
			kfree(account);
		}
	}
	mutex_unlock(&accounts_lock);
}

void etap_quotas_exit(void)
{
	struct account *account;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(accounts, bucket, next, account, node)
		kfree(account);
}
