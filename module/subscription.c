// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matches patterns against the event table, and keeps each owner's subscriptions apart. */
#include "subscription.h"

#include <linux/slab.h>
#include <linux/uaccess.h>

#include <etap/pattern.h>
#include <etap/totals.h>

#include "buffer.h"
#include "call.h"
#include "event.h"
#include "off.h"
#include "status.h"
#include "table.h"
#include "totals.h"

#define MAX_RULES 16384
#define ALL_TYPES (ETAP_CONTENTION | ETAP_DURATION)

struct change {
	u8 set;
	u8 clear;
};

struct rule {
	struct list_head link;
	struct change change;
	char pattern[];
};

static LIST_HEAD(owners);
static struct etap_subscriptions lasting;
static unsigned int nr_lasting_monitored;
static bool totals_kept; /* a lasting subscription has asked for totals since the last reset */

static u8 with_all_threads(u8 bits)
{
	return bits | (bits & ETAP_MONITORED) << 2;
}

/* Of the status bits in @set, those that the event can have. */
static u8 possible(u8 set, unsigned int row)
{
	const struct etap_event *event = etap_table_event(row);

	if (event && event->types)
		set &= with_all_threads(event->types);
	return etap_has_totals(etap_table_entry(row)->id) ? set : set & ~ETAP_CUMULATIVE;
}

static u8 changed(u8 status, struct change change, unsigned int row)
{
	return (status & ~change.clear) | possible(change.set, row);
}

static void set_lasting(struct etap_event_entry *entry, u8 status)
{
	const int change = !!(status & ETAP_MONITORED) - !!(entry->lasting & ETAP_MONITORED);

	WRITE_ONCE(nr_lasting_monitored, nr_lasting_monitored + change);
	WRITE_ONCE(entry->lasting, status);
}

bool etap_flight_recorder_is_on(void)
{
	return READ_ONCE(nr_lasting_monitored);
}

/* What cannot be attached is struck from every subscription, so that it is not tried at each change. */
static int update_row(unsigned int row)
{
	struct etap_event_entry *entry = etap_table_entry(row);
	struct etap_subscriptions *owner;
	u8 wanted = 0;
	int error;

	list_for_each_entry(owner, &owners, link)
		wanted |= owner->status[row];
	error = etap_status_set(row, wanted);
	if (error)
		list_for_each_entry(owner, &owners, link)
			owner->status[row] &= entry->status;
	set_lasting(entry, lasting.status ? lasting.status[row] : 0);
	return error;
}

/* Gives -ENOMEM or 0: an event that is unavailable says so in its row. */
static int update_all(void)
{
	unsigned int row;
	int error = 0;

	for (row = 0; row < etap_table_rows(); row++) {
		if (update_row(row) == -ENOMEM)
			error = -ENOMEM;
		cond_resched();
	}
	etap_status_settle();
	return error;
}

void etap_subscriptions_meet(unsigned int row)
{
	struct etap_subscriptions *owner;
	const struct rule *rule;

	list_for_each_entry(owner, &owners, link)
		list_for_each_entry(rule, &owner->rules, link)
			if (etap_pattern_matches(rule->pattern, etap_table_def(row)))
				owner->status[row] = changed(owner->status[row], rule->change, row);
	update_row(row);
}

/* Whether some name in this subsystem would match. */
static bool reaches_into(const char *pattern, const char *subsystem)
{
	const char *rest = subsystem;
	const char *at = pattern;

	while (*rest && (*at == '?' || etap_pattern_fold(*at) == *rest)) {
		at++;
		rest++;
	}
	return *at == '*' || (!*rest && (!*at || ((*at == '.' || *at == '?') && at[1])));
}

static bool may_match_later(const char *pattern)
{
	unsigned int row;

	for (row = 0; row < etap_table_subsystems(); row++)
		if ((etap_table_subsystem(row)->flags & ETAP_SUBSYSTEM_OPEN) &&
		    reaches_into(pattern, etap_table_subsystem(row)->name))
			return true;
	return false;
}

static void free_rules(struct list_head *rules)
{
	struct rule *rule, *next;

	list_for_each_entry_safe(rule, next, rules, link)
		kfree(rule);
	INIT_LIST_HEAD(rules);
}

/* Takes the rule over. Older ones that it overrides go, so that turning on and off leaves none. */
static void add_rule(struct etap_subscriptions *owner, struct rule *added)
{
	const u8 covered = added->change.set | added->change.clear;
	struct rule *rule, *next;

	list_for_each_entry_safe(rule, next, &owner->rules, link) {
		if (strcasecmp(rule->pattern, added->pattern) && strcmp(added->pattern, "*"))
			continue;
		rule->change.set &= ~covered;
		rule->change.clear &= ~covered;
		if (!rule->change.set && !rule->change.clear) {
			list_del(&rule->link);
			kfree(rule);
			owner->nr_rules--;
		}
	}
	if (!added->change.set && !owner->nr_rules) {
		kfree(added);
		return;
	}
	list_add_tail(&added->link, &owner->rules);
	owner->nr_rules++;
}

/* Turns the caller's strings into rules, which are then either all applied or all thrown away. */
static int read_rules(struct etap_ioc_trace_event *call, struct change change,
		      struct list_head *rules)
{
	const char *at;
	char *patterns;
	int error = 0;

	if (!call->count || call->count > ETAP_MAX_PATTERNS ||
	    call->patterns_size > call->count * ETAP_PATTERN_SIZE)
		return -EINVAL;
	patterns = vmemdup_user(u64_to_user_ptr(call->patterns), call->patterns_size);
	if (IS_ERR(patterns))
		return PTR_ERR(patterns);
	for (at = patterns; call->failed < call->count; call->failed++) {
		const size_t left = patterns + call->patterns_size - at;
		const size_t size = left ? strnlen(at, left) + 1 : 1;
		struct rule *rule;

		if (size == 1 || size > left || size > ETAP_PATTERN_SIZE) {
			error = -EINVAL;
			break;
		}
		rule = kmalloc(struct_size(rule, pattern, size), GFP_KERNEL_ACCOUNT);
		if (!rule) {
			error = -ENOMEM;
			break;
		}
		rule->change = change;
		memcpy(rule->pattern, at, size);
		list_add_tail(&rule->link, rules);
		at += size;
	}
	kvfree(patterns);
	return error;
}

/* Marks the rows that the pattern matches. With a status, only those that are on in it count. */
static bool mark_matches(const char *pattern, unsigned long *marks, const u8 *status)
{
	bool any = may_match_later(pattern);
	unsigned int row;

	for (row = 0; row < etap_table_rows(); row++) {
		if (!etap_pattern_matches(pattern, etap_table_def(row)))
			continue;
		__set_bit(row, marks);
		if (!status || status[row] ||
		    !(etap_table_entry(row)->flags & ETAP_EVENT_UNAVAILABLE))
			any = true;
	}
	cond_resched();
	return any;
}

static bool all_match(const struct list_head *rules, struct etap_ioc_trace_event *call,
		      unsigned long *marks, const u8 *status)
{
	const struct rule *rule;

	call->failed = 0;
	list_for_each_entry(rule, rules, link) {
		if (!mark_matches(rule->pattern, marks, status))
			return false;
		call->failed++;
	}
	call->failed = 0;
	return true;
}

/* Gives the reason if turning the pattern on would turn nothing on, now or later. */
static int check_effect(const char *pattern, u8 set)
{
	bool has_mode = false;
	unsigned int row;

	if ((set & ETAP_MONITORED) && may_match_later(pattern))
		return 0;
	for (row = 0; row < etap_table_rows(); row++) {
		if (!etap_pattern_matches(pattern, etap_table_def(row)))
			continue;
		if (possible(set, row))
			return 0;
		has_mode |= (set & ETAP_MONITORED) || etap_has_totals(etap_table_entry(row)->id);
	}
	return has_mode ? -EDOM : -ENODATA;
}

/* Also unmarks the rows that cannot be turned on in that way. */
static int check_effects(const struct list_head *rules, struct etap_ioc_trace_event *call,
			 unsigned long *marks, u8 set)
{
	const struct rule *rule;
	unsigned int row;

	list_for_each_entry(rule, rules, link) {
		const int error = check_effect(rule->pattern, set);

		if (error)
			return error;
		call->failed++;
		cond_resched();
	}
	call->failed = 0;
	for_each_set_bit(row, marks, etap_table_rows())
		if (!possible(set, row))
			__clear_bit(row, marks);
	return 0;
}

struct scratch {
	DECLARE_BITMAP(marks, ETAP_MAX_EVENTS);
	u8 before[ETAP_MAX_EVENTS];
};

static int apply(struct etap_subscriptions *owner, struct list_head *rules, struct change change,
		 struct etap_ioc_trace_event *call, struct scratch *scratch)
{
	const unsigned int rows = etap_table_rows();
	struct rule *rule, *next;
	unsigned int row;
	int error;

	if (change.set && etap_is_off())
		return -ESHUTDOWN;
	if (!all_match(rules, call, scratch->marks, NULL))
		return -ENOENT;
	error = change.set ? check_effects(rules, call, scratch->marks, change.set) : 0;
	if (error)
		return error;
	if (owner->nr_rules + call->count > MAX_RULES)
		return -ENOSPC;
	call->matched = bitmap_weight(scratch->marks, rows);
	memcpy(scratch->before, owner->status, rows);
	for_each_set_bit(row, scratch->marks, rows)
		owner->status[row] = changed(owner->status[row], change, row);
	error = update_all();
	if (!error && change.set && !all_match(rules, call, scratch->marks, owner->status))
		error = -EOPNOTSUPP;
	if (error) {
		memcpy(owner->status, scratch->before, rows);
		update_all();
		return error;
	}
	list_for_each_entry_safe(rule, next, rules, link) {
		if (may_match_later(rule->pattern)) {
			list_del(&rule->link);
			add_rule(owner, rule);
		}
	}
	return 0;
}

static int enrol(struct etap_subscriptions *owner)
{
	if (owner->status)
		return 0;
	owner->status = kvzalloc(ETAP_MAX_EVENTS, GFP_KERNEL_ACCOUNT);
	if (!owner->status)
		return -ENOMEM;
	INIT_LIST_HEAD(&owner->rules);
	list_add_tail(&owner->link, &owners);
	return 0;
}

void etap_subscriptions_end(struct etap_subscriptions *subscriptions)
{
	/* A descriptor that never subscribed is closed without waiting for those that do. */
	if (subscriptions != &lasting && !subscriptions->status)
		return;
	mutex_lock(&etap_lock);
	if (subscriptions->status) {
		list_del(&subscriptions->link);
		free_rules(&subscriptions->rules);
		kvfree(subscriptions->status);
		*subscriptions = (struct etap_subscriptions){};
		update_all();
	}
	mutex_unlock(&etap_lock);
}

void etap_subscriptions_clear(void)
{
	struct etap_subscriptions *owner;

	mutex_lock(&etap_lock);
	list_for_each_entry(owner, &owners, link) {
		memset(owner->status, 0, ETAP_MAX_EVENTS);
		free_rules(&owner->rules);
		owner->nr_rules = 0;
	}
	update_all();
	mutex_unlock(&etap_lock);
}

static int parse_change(const struct etap_ioc_trace_event *call, struct change *change)
{
	const u8 bits = call->mode & call->type;

	if (call->mode != ETAP_MONITORED && call->mode != ETAP_CUMULATIVE &&
	    call->mode != (ETAP_MONITORED | ETAP_CUMULATIVE))
		return -EINVAL;
	if (call->type != ETAP_CONTENTION && call->type != ETAP_DURATION && call->type != ALL_TYPES)
		return -EINVAL;
	if (!(call->flags & ETAP_TRACE_EVENT_ON))
		change->clear = with_all_threads(bits);
	else if (call->flags & ETAP_TRACE_EVENT_ALL_THREADS)
		change->set = with_all_threads(bits);
	else
		change->set = bits;
	return 0;
}

static long reset(const struct etap_ioc_trace_event *call)
{
	if (call->flags & ETAP_TRACE_EVENT_OWNED || call->count > INT_MAX)
		return -EINVAL;
	etap_subscriptions_end(&lasting);
	mutex_lock(&etap_lock);
	etap_totals_reset(call->count);
	totals_kept = false;
	mutex_unlock(&etap_lock);
	return 0;
}

static bool wants_totals(const struct etap_subscriptions *owner)
{
	unsigned int row;

	for (row = 0; row < etap_table_rows(); row++)
		if ((owner->status[row] & ETAP_CUMULATIVE) &&
		    etap_has_totals(etap_table_entry(row)->id))
			return true;
	return false;
}

/* Zeroes the totals, unless they are of use to anybody but @except, which may be NULL. */
static int clear_unused_totals(const struct etap_subscriptions *except)
{
	const struct etap_subscriptions *owner;
	bool busy = totals_kept;

	lockdep_assert_held(&etap_lock);
	list_for_each_entry(owner, &owners, link)
		busy |= owner != except && wants_totals(owner);
	if (busy)
		return -EBUSY;
	etap_totals_reset(0);
	return 0;
}

long etap_subscriptions_clear_totals(const struct etap_subscriptions *owned)
{
	int error;

	mutex_lock(&etap_lock);
	error = clear_unused_totals(owned);
	mutex_unlock(&etap_lock);
	return error;
}

long etap_subscribe(struct etap_subscriptions *owned, struct etap_ioc_trace_event *call)
{
	struct etap_subscriptions *owner = call->flags & ETAP_TRACE_EVENT_OWNED ? owned : &lasting;
	struct scratch *scratch = NULL;
	struct change change = {};
	LIST_HEAD(rules);
	int error;

	call->matched = 0;
	call->failed = 0;
	if (call->mode == ETAP_RESET)
		return reset(call);
	error = parse_change(call, &change) ?: read_rules(call, change, &rules);
	if (!error && (change.set & ETAP_CUMULATIVE))
		error = etap_totals_prepare();
	if (!error && (change.set & ETAP_MONITORED))
		error = etap_buffers_prepare();
	if (!error) {
		scratch = kvzalloc(sizeof(*scratch), GFP_KERNEL);
		error = scratch ? mutex_lock_killable(&etap_lock) : -ENOMEM;
	}
	if (!error) {
		/* What an earlier tool left must not count, nor the time since then. */
		if (owner == &lasting && (change.set & ETAP_CUMULATIVE))
			clear_unused_totals(NULL);
		error = enrol(owner) ?: apply(owner, &rules, change, call, scratch);
		totals_kept |= !error && owner == &lasting && wants_totals(owner);
		mutex_unlock(&etap_lock);
	}
	kvfree(scratch);
	free_rules(&rules);
	return error;
}

void etap_subscriptions_exit(void)
{
	etap_subscriptions_end(&lasting);
}
