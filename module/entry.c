// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Attaches callbacks to functions through ftrace. Unregistering an ftrace_ops waits for two slow
 * grace periods, over 0.1 s in all, so all hooks but the hot ones share one, and a table by
 * address finds their callbacks.
 */
#include "entry.h"

#include <linux/kprobes.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "failure.h"
#include "hook.h"
#include "prototype.h"

#if defined(CONFIG_DYNAMIC_FTRACE) && defined(CONFIG_KPROBES)

#define REACH ETAP_ENTRY_REACH
#define BUCKET_SHIFT 4
#define NR_BUCKETS 1024
#define MAX_FILTER 512

/* A function's first REACH bytes may lie in two buckets, so it has a place in each. */
struct place {
	struct hlist_node node;
	unsigned long address;
	ftrace_func_t entry;
};

struct etap_entry {
	struct list_head link;
	struct ftrace_ops own;
	unsigned int count;
	struct place places[][2];
};

/* Looking a name up is slow, and the kernel's own functions do not move. */
struct symbol {
	struct list_head link;
	const char *prototype;
	unsigned long address;
};

static struct hlist_head buckets[NR_BUCKETS] __read_mostly;
static LIST_HEAD(detached);
static LIST_HEAD(symbols);
static struct kprobe *probes[128];
static unsigned int nr_probes;

/*
 * The shared ops' functions, then those that are about to be. Each change makes ftrace walk all
 * of the kernel's functions, so they are added, and taken out, many at a time.
 */
static unsigned long filter[MAX_FILTER];
static unsigned int nr_applied, nr_wanted;

static __always_inline struct hlist_head *bucket_of(unsigned long address)
{
	return &buckets[(address >> BUCKET_SHIFT) % NR_BUCKETS];
}

static noinline void notrace call_each(unsigned long ip, unsigned long caller,
				       struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	const struct place *place;

	hlist_for_each_entry_rcu_notrace(place, bucket_of(ip), node)
		if (likely(ip - place->address < REACH))
			place->entry(ip, caller, ops, regs);
}

/* Most buckets hold one place, and a single call needs no registers saved. */
static void notrace dispatch(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	const struct hlist_node *first;
	const struct place *place;

	preempt_disable_notrace();
	first = rcu_dereference_raw_check(hlist_first_rcu(bucket_of(ip)));
	place = container_of(first, struct place, node);
	if (likely(first && !READ_ONCE(first->next) && ip - place->address < REACH))
		place->entry(ip, caller, ops, regs);
	else
		call_each(ip, caller, ops, regs);
	preempt_enable_notrace();
}

/* Being permanent keeps the ftrace_enabled switch from silencing the hooks behind our back. */
#define OPS_FLAGS (ETAP_FTRACE_FLAGS | FTRACE_OPS_FL_PERMANENT)

static struct ftrace_ops shared;

/*
 * Unregistering waits for a grace period, so it is done for many at a time. It comes before ftrace
 * patches their places: a kprobe, even a disabled one, claims a breakpoint that an emulator kept.
 */
static void drop_probes(void)
{
	if (nr_probes)
		unregister_kprobes(probes, (int)nr_probes);
	while (nr_probes)
		kfree(probes[--nr_probes]);
}

/*
 * A disabled kprobe is the way for a module to learn a function's address. That is 0 if the kernel
 * lacks the function. Want of memory is an error, or a hook would be left out without a word.
 */
static int look_up(const char *prototype, unsigned long *address)
{
	struct kprobe *probe = kzalloc(sizeof(*probe) + ETAP_FUNCTION_NAME_SIZE, GFP_KERNEL);
	int error;

	*address = 0;
	if (!probe)
		return -ENOMEM;
	etap_prototype_name(prototype, (char *)(probe + 1));
	probe->symbol_name = (char *)(probe + 1);
	probe->flags = KPROBE_FLAG_DISABLED;
	error = register_kprobe(probe);
	if (error) {
		kfree(probe);
		return error == -ENOMEM ? error : 0;
	}
	if (nr_probes == ARRAY_SIZE(probes))
		drop_probes();
	probes[nr_probes++] = probe;
	*address = (unsigned long)probe->addr;
	return 0;
}

static int address_of(const char *prototype, unsigned long *address)
{
	struct symbol *symbol;
	int error;

	list_for_each_entry(symbol, &symbols, link) {
		if (!strcmp(symbol->prototype, prototype)) {
			*address = symbol->address;
			return 0;
		}
	}
	error = look_up(prototype, address);
	if (error)
		return error;
	symbol = kmalloc(sizeof(*symbol), GFP_KERNEL);
	if (symbol) {
		*symbol = (struct symbol){ .prototype = prototype, .address = *address };
		list_add(&symbol->link, &symbols);
	}
	return 0;
}

void etap_entries_forget(void)
{
	struct symbol *symbol, *next;

	drop_probes();
	list_for_each_entry_safe(symbol, next, &symbols, link) {
		if (symbol->address &&
		    (symbol->address < MODULES_VADDR || symbol->address >= MODULES_END))
			continue;
		list_del(&symbol->link);
		kfree(symbol);
	}
}

static bool is_shared(unsigned long address)
{
	const struct place *place;

	hlist_for_each_entry(place, bucket_of(address), node)
		if (place->address == address)
			return true;
	return false;
}

static bool in_filter(unsigned long address)
{
	unsigned int i;

	for (i = 0; i < nr_wanted; i++)
		if (filter[i] == address)
			return true;
	return false;
}

/* EINVAL: ftrace has no call site there. Asking with an ops that is not registered is cheap. */
static int filter_want(unsigned long address)
{
	static struct ftrace_ops trial;
	int error;

	if (in_filter(address))
		return 0;
	if (nr_wanted == MAX_FILTER)
		return -ENOSPC;
	trial = (struct ftrace_ops){ .func = dispatch };
	error = ftrace_set_filter_ip(&trial, address, 0, 0);
	ftrace_free_filter(&trial);
	if (!error)
		filter[nr_wanted++] = address;
	return error;
}

/* An ops with an empty filter would hook every function, so it is registered only while it has one. */
static int filter_apply(void)
{
	int error;

	if (nr_wanted == nr_applied)
		return 0;
	drop_probes();
	if (!nr_applied)
		shared = (struct ftrace_ops){ .func = dispatch, .flags = OPS_FLAGS };
	error = ftrace_set_filter_ips(&shared, filter + nr_applied, nr_wanted - nr_applied, 0, 0);
	if (!error && !nr_applied)
		error = register_ftrace_function(&shared);
	if (!error)
		nr_applied = nr_wanted;
	else if (!nr_applied)
		ftrace_free_filter(&shared);
	nr_wanted = nr_applied;
	return error;
}

/* If ftrace fails to take a function out, that just finds nothing in the table. */
static void filter_prune(void)
{
	unsigned int kept = 0, i;

	for (i = 0; i < nr_applied; i++) {
		if (is_shared(filter[i])) {
			swap(filter[i], filter[kept]);
			kept++;
		}
	}
	if (kept && kept < nr_applied) {
		ftrace_set_filter_ips(&shared, filter + kept, nr_applied - kept, 1, 0);
	} else if (!kept && nr_applied) {
		unregister_ftrace_function(&shared);
		ftrace_free_filter(&shared);
	}
	nr_applied = kept;
	nr_wanted = kept;
}

void etap_entry_expect(const struct etap_hook *hook)
{
	size_t i;

	for (i = 0; hook->functions[i]; i++) {
		unsigned long address;

		if (!address_of(hook->functions[i], &address) && address && !hook->hot)
			filter_want(address);
	}
}

static int share(struct place places[2], unsigned long address, ftrace_func_t callback)
{
	const int error = filter_want(address) ?: filter_apply();

	if (error)
		return error;
	places[0] = (struct place){ .address = address, .entry = callback };
	places[1] = places[0];
	hlist_add_head_rcu(&places[0].node, bucket_of(address));
	if (bucket_of(address + REACH - 1) != bucket_of(address))
		hlist_add_head_rcu(&places[1].node, bucket_of(address + REACH - 1));
	return 0;
}

static void unshare_place(struct place places[2])
{
	hlist_del_init_rcu(&places[0].node);
	hlist_del_init_rcu(&places[1].node);
}

static void retire(struct etap_hook *hook)
{
	struct etap_entry *entry = hook->state;

	if (hook->hot)
		ftrace_free_filter(&entry->own);
	else
		while (entry->count)
			unshare_place(entry->places[--entry->count]);
	list_add(&entry->link, &detached);
	hook->state = NULL;
}

static int add_function(struct etap_hook *hook, size_t index)
{
	const char *prototype = hook->functions[index];
	struct etap_entry *entry = hook->state;
	unsigned long address;
	int error = address_of(prototype, &address);

	if (error || !address)
		return error;
	error = etap_check_prototype(prototype);
	if (error)
		return error;
	if (hook->addresses)
		hook->addresses[index] = address;
	if (hook->hot)
		error = ftrace_set_filter_ip(&entry->own, address, 0, 0);
	else
		error = share(entry->places[entry->count], address, hook->entry);
	entry->count += !error;
	/* EINVAL: the function exists, but ftrace has no call site in it. */
	return error == -EINVAL ? 0 : error;
}

int etap_entry_attach(struct etap_hook *hook)
{
	struct etap_entry *entry;
	size_t count = 0;
	int error = 0;
	size_t i;

	while (hook->functions[count])
		count++;
	entry = kzalloc(struct_size(entry, places, count), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->own = (struct ftrace_ops){ .func = hook->entry, .flags = OPS_FLAGS };
	hook->state = entry;
	for (i = 0; !error && i < count; i++)
		error = add_function(hook, i);
	if (!error && !entry->count)
		error = etap_failure("this kernel has no %.*s() that can be hooked",
				     (int)strcspn(hook->functions[0], "("), hook->functions[0]);
	if (!error && hook->hot) {
		drop_probes();
		error = register_ftrace_function(&entry->own);
	}
	if (error)
		retire(hook);
	return error;
}

void etap_entry_detach(struct etap_hook *hook)
{
	if (hook->hot)
		unregister_ftrace_function(&hook->state->own);
	retire(hook);
}

void etap_entries_settle(void)
{
	struct etap_entry *entry, *next;

	filter_prune();
	list_for_each_entry_safe(entry, next, &detached, link)
		kfree(entry);
	INIT_LIST_HEAD(&detached);
}

void etap_entries_exit(void)
{
	struct symbol *symbol, *next;

	drop_probes();
	list_for_each_entry_safe(symbol, next, &symbols, link)
		kfree(symbol);
}

#else /* On such a kernel, the events that need these hooks are listed as unavailable. */

void etap_entry_expect(const struct etap_hook *hook)
{
}

int etap_entry_attach(struct etap_hook *hook)
{
	return etap_failure("this kernel lacks CONFIG_DYNAMIC_FTRACE or CONFIG_KPROBES");
}

void etap_entry_detach(struct etap_hook *hook)
{
}

void etap_entries_forget(void)
{
}

void etap_entries_settle(void)
{
}

void etap_entries_exit(void)
{
}

#endif
