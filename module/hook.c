// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Counts each hook's users, and attaches it for the first and detaches it after the last. */
#include "failure.h"
#include "hook.h"

#include "call.h"
#include "entry.h"
#include "prototype.h"

/* Hooks that are detached, but whose callbacks may still be running; the first to go is first. */
static LIST_HEAD(unsettled);
static unsigned int nr_attached;

static void match_tracepoint(struct tracepoint *tracepoint, void *arg)
{
	struct etap_hook *hook = arg;

	if (!strcmp(tracepoint->name, hook->tracepoint))
		hook->found = tracepoint;
}

static int connect_tracepoint(struct etap_hook *hook)
{
	if (!hook->found)
		for_each_kernel_tracepoint(match_tracepoint, hook);
	if (hook->found)
		return tracepoint_probe_register(hook->found, hook->gate ?: hook->probe,
						 hook->probe);
	/* An optional one is of a part that this kernel was built without, so nothing is missed. */
	return hook->optional ? -EOPNOTSUPP :
				etap_failure("this kernel has no tracepoint %s", hook->tracepoint);
}

static int connect_hook(struct etap_hook *hook)
{
	int error;

	if (hook->tracepoint) {
		error = connect_tracepoint(hook);
	} else if (hook->functions) {
		error = etap_entry_attach(hook);
	} else {
		return etap_hooks_get(hook->parts);
	}
	if (!error)
		WRITE_ONCE(nr_attached, nr_attached + 1);
	return error;
}

static void disconnect_hook(struct etap_hook *hook)
{
	if (hook->tracepoint) {
		tracepoint_probe_unregister(hook->found, hook->gate ?: hook->probe, hook->probe);
	} else if (hook->functions) {
		etap_entry_detach(hook);
	} else {
		etap_hooks_put(hook->parts);
		return;
	}
	WRITE_ONCE(nr_attached, nr_attached - 1);
}

static void unsettle(struct etap_hook *hook)
{
	hook->settling = true;
	list_add_tail(&hook->link, &unsettled);
}

void etap_hooks_settle(void)
{
	lockdep_assert_held(&etap_lock);
	etap_entries_forget();
	etap_prototypes_forget();
	while (!list_empty(&unsettled)) {
		LIST_HEAD(quiet);

		etap_synchronize_callbacks();
		etap_entries_settle();
		/* A finish may put further hooks, which then need a wait of their own. */
		list_splice_init(&unsettled, &quiet);
		while (!list_empty(&quiet)) {
			struct etap_hook *hook = list_first_entry(&quiet, struct etap_hook, link);

			list_del(&hook->link);
			hook->settling = false;
			if (hook->finish)
				hook->finish();
		}
	}
}

static int attach(struct etap_hook *hook)
{
	int error;

	if (hook->settling)
		etap_hooks_settle();
	error = hook->prepare ? hook->prepare() : 0;
	if (error)
		return error;
	error = connect_hook(hook);
	if (!error && hook->verify) {
		error = hook->verify();
		if (error)
			disconnect_hook(hook);
	}
	if (error) {
		unsettle(hook);
		etap_hooks_settle();
	}
	hook->attached = !error;
	return error;
}

int etap_hook_get(struct etap_hook *hook)
{
	const int error = hook->users ? 0 : attach(hook);

	lockdep_assert_held(&etap_lock);
	if (error && (!hook->optional || error == -ENOMEM))
		return error;
	hook->users++;
	return 0;
}

void etap_hook_put(struct etap_hook *hook)
{
	lockdep_assert_held(&etap_lock);
	if (--hook->users || !hook->attached)
		return;
	disconnect_hook(hook);
	hook->attached = false;
	unsettle(hook);
}

static void expect(struct etap_hook *const *hooks)
{
	for (; hooks && *hooks; hooks++) {
		if ((*hooks)->users)
			continue;
		if ((*hooks)->functions)
			etap_entry_expect(*hooks);
		expect((*hooks)->parts);
	}
}

int etap_hooks_get(struct etap_hook *const *hooks)
{
	size_t count;
	int error;

	expect(hooks);
	for (count = 0; hooks && hooks[count]; count++) {
		error = etap_hook_get(hooks[count]);
		if (!error)
			continue;
		while (count--)
			etap_hook_put(hooks[count]);
		return error;
	}
	return 0;
}

void etap_hooks_put(struct etap_hook *const *hooks)
{
	size_t count = 0;

	while (hooks && hooks[count])
		count++;
	while (count--)
		etap_hook_put(hooks[count]);
}

unsigned int etap_hooks_attached(void)
{
	return READ_ONCE(nr_attached);
}
