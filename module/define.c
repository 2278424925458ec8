// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Checks an app's definition, and finds its equal in the table or adds it. */
#include "define.h"

#include <linux/siphash.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <etap/events.h>

#include "call.h"
#include "quota.h"
#include "table.h"
#include "subscription.h"

#define NR_BUCKETS 8192
#define MAX_DEF_SIZE \
	(sizeof(struct etap_event_def) + ETAP_MAX_FIELDS * sizeof(struct etap_field_def))

static const char phase_labels[32] = "begin,end,resume,suspend";

/* Chains of rows with the same hash. Row 0 is none of an app's, so it ends them. */
static u16 buckets[NR_BUCKETS];
static u16 chained[ETAP_MAX_EVENTS];
static atomic64_t refused;

/* Also clears what follows the NUL, so that equal names are equal bytes. */
static int check_name(char *name, size_t size)
{
	const size_t length = strnlen(name, size);

	if (length == size)
		return -ENAMETOOLONG;
	memset(name + length, 0, size - length);
	return length ? 0 : -EINVAL;
}

static bool size_suits_type(const struct etap_field_def *field)
{
	switch (field->type) {
	case ETAP_TYPE_UNSIGNED:
	case ETAP_TYPE_SIGNED:
		return is_power_of_2(field->size) && field->size <= 8 &&
		       field->offset % field->size == 0;
	case ETAP_TYPE_FLOAT:
		return field->size == 8 && field->offset % 8 == 0;
	case ETAP_TYPE_CHARS:
		return field->size;
	case ETAP_TYPE_STRING:
	case ETAP_TYPE_BYTES:
	case ETAP_TYPE_WORDS:
		return field->size == sizeof(struct etap_slice) && field->offset % 2 == 0;
	default:
		return false;
	}
}

/* The formats that refer to names are not for apps, which could use them to pose as others. */
static bool format_is_open(u8 format)
{
	return format == ETAP_FORMAT_PLAIN || format == ETAP_FORMAT_HEX ||
	       format == ETAP_FORMAT_BOOL || format == ETAP_FORMAT_VOUCHER ||
	       format == ETAP_FORMAT_NANOSECONDS;
}

static int check_field(const struct etap_event_def *def, struct etap_field_def *fields,
		       unsigned int index)
{
	struct etap_field_def *field = &fields[index];
	const bool is_phase = def->kind == ETAP_KIND_SPAN && index == 0;
	const bool sets_reserved = field->labels || field->name_kind || field->reserved;
	const int error = check_name(field->name, sizeof(field->name));

	if (error)
		return error;
	if (!size_suits_type(field) || field->offset + field->size > def->fixed_size ||
	    sets_reserved)
		return -EINVAL;
	if (is_phase ? field->format != ETAP_FORMAT_ENUM || field->type != ETAP_TYPE_UNSIGNED :
		       !format_is_open(field->format))
		return -EINVAL;
	while (index--)
		if (!strcmp(fields[index].name, field->name))
			return -EINVAL;
	return 0;
}

static bool kind_suits_fields(const struct etap_event_def *def)
{
	switch (def->kind) {
	case ETAP_KIND_INSTANT:
		return true;
	case ETAP_KIND_SPAN:
		return def->nfields && def->fixed_size >= sizeof(struct etap_ev_span);
	case ETAP_KIND_COUNTER:
		return def->nfields && etap_def_fields(def)->type <= ETAP_TYPE_FLOAT;
	default:
		return false;
	}
}

static bool sizes_agree(const struct etap_event_def *def, u32 size)
{
	return def->size == size && def->header_size == sizeof(*def) &&
	       def->field_size == sizeof(struct etap_field_def) &&
	       size == sizeof(*def) + def->nfields * sizeof(struct etap_field_def);
}

static bool reserved_is_clear(const struct etap_event_def *def)
{
	return !def->help && !def->reserved2 &&
	       !memchr_inv(def->reserved, 0, sizeof(def->reserved));
}

/* Leaves the definition as the table will hold it. There is room for the labels after it. */
static int check(struct etap_event_def *def, u32 size)
{
	struct etap_field_def *fields = (void *)(def + 1);
	unsigned int i;
	int error;

	if (!sizes_agree(def, size) || def->fixed_size > ETAP_MAX_PAYLOAD ||
	    !reserved_is_clear(def) || !kind_suits_fields(def))
		return -EINVAL;
	error = check_name(def->subsystem, sizeof(def->subsystem)) ?:
			check_name(def->name, sizeof(def->name));
	for (i = 0; !error && i < def->nfields; i++)
		error = check_field(def, fields, i);
	if (!error && def->kind == ETAP_KIND_SPAN) {
		memcpy((void *)def + size, phase_labels, sizeof(phase_labels));
		fields[0].labels = size;
		def->size += sizeof(phase_labels);
	}
	return error;
}

static u16 *bucket_of(const struct etap_event_def *def)
{
	static siphash_key_t key;

	get_random_once(&key, sizeof(key));
	return &buckets[siphash(def, def->size, &key) % NR_BUCKETS];
}

static int find_or_add(const struct etap_event_def *def)
{
	const int subsystem = etap_table_find_subsystem(def->subsystem);
	const kuid_t payer = etap_quota_payer();
	u16 *bucket = bucket_of(def);
	int row;

	if (subsystem < 0 || !(etap_table_subsystem(subsystem)->flags & ETAP_SUBSYSTEM_OPEN))
		return -EINVAL;
	for (row = *bucket; row; row = chained[row])
		if (etap_table_def(row)->size == def->size &&
		    !memcmp(etap_table_def(row), def, def->size))
			return row;

	row = etap_quota_charge(payer, ETAP_QUOTA_DEFINITION_BYTES, def->size);
	if (row < 0)
		return row;
	row = etap_table_add_app(def, uid_eq(payer, GLOBAL_ROOT_UID));
	if (row < 0) {
		etap_quota_refund(payer, ETAP_QUOTA_DEFINITION_BYTES, def->size);
		return row;
	}
	chained[row] = *bucket;
	*bucket = row;
	etap_subscriptions_meet(row);
	return row;
}

static int define(struct etap_event_def *def, struct etap_ioc_define *call)
{
	int row;

	if (copy_from_user(def, u64_to_user_ptr(call->def), call->def_size))
		return -EFAULT;
	row = check(def, call->def_size);
	if (row < 0)
		return row;
	mutex_lock(&etap_lock);
	row = find_or_add(def);
	mutex_unlock(&etap_lock);
	if (row < 0)
		return row;
	call->event = etap_table_entry(row)->id;
	return 0;
}

long etap_define_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_define *call = arg;
	struct etap_event_def *def;
	int error = -EINVAL;

	if (call->def_size >= sizeof(*def) && call->def_size <= MAX_DEF_SIZE) {
		def = kmalloc(call->def_size + sizeof(phase_labels), GFP_KERNEL);
		error = def ? define(def, call) : -ENOMEM;
		kfree(def);
	}
	if (error)
		atomic64_inc(&refused);
	return error;
}

u64 etap_definitions_refused(void)
{
	return atomic64_read(&refused);
}
