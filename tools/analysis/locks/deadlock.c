// SPDX-License-Identifier: MIT
/* Finds threads that wait for each other's locks in a circle. */
#include "analysis/locks/state.h"

#define MAX_CIRCLE 256

/* The wait for a lock that only another thread can end, or NULL. */
static const struct wait *endless_wait(const struct locks *locks, const struct lock_user *thread)
{
	const struct wait *outer = &thread->waits[WAIT_PTHREAD];
	const struct wait *wait =
		outer->on && !outer->on->row.idle ? outer : &thread->waits[WAIT_FUTEX];

	return wait->on && wait->era == locks->era && thread->has_no_timeout ? wait : NULL;
}

/* Of the readers of a read-write lock, one that cannot go on either. */
static struct lock_user *waiting_reader(const struct locks *locks, uint32_t process,
					uint64_t address)
{
	map_for_each(slot, &locks->threads) {
		struct lock_user *reader = slot->pointer;

		for (size_t i = 0; reader->process == process && i < reader->nr_reads; i++)
			if (reader->reads[i].address == address &&
			    reader->reads[i].era == locks->era && endless_wait(locks, reader))
				return reader;
	}
	return NULL;
}

static struct lock_user *holder_for(const struct locks *locks, const struct lock_user *thread,
				    const struct wait *wait)
{
	const struct map *own = map_get(&locks->processes, thread->process);
	const struct lock *lock = own ? map_get(own, wait->on->row.address) : NULL;

	if (lock && lock->owner.thread && lock->owner.era == locks->era)
		return map_get(&locks->threads, lock->owner.key);
	if (wait->holder)
		return map_get(&locks->threads, wait->holder);
	return wait == &thread->waits[WAIT_PTHREAD] ?
		       waiting_reader(locks, thread->process, wait->on->row.address) :
		       NULL;
}

void locks_find_deadlock(struct locks *locks, struct lock_user *thread)
{
	struct lock_report *report = &locks->report;
	struct lock_user *circle[MAX_CIRCLE], *at = thread;
	size_t count = 0;

	do {
		const struct wait *wait = endless_wait(locks, at);

		if (!wait || at->is_deadlocked || count == MAX_CIRCLE)
			return;
		circle[count++] = at;
		at = holder_for(locks, at, wait);
	} while (at && at != thread);
	if (!at)
		return;
	GROW(report->links, locks->links_capacity, report->nr_links + count);
	for (size_t i = 0; i < count; i++) {
		struct lock_row *row = &endless_wait(locks, circle[i])->on->row;

		row->deadlocked = circle[i]->is_deadlocked = true;
		report->links[report->nr_links++] =
			(struct deadlock_link){ circle[i]->name, row, i + 1 == count };
	}
}
