// SPDX-License-Identifier: MIT
/* Turns the tallies of contended locks into a ranked report. */
#include <stdlib.h>

#include "analysis/locks/idle.h"
#include "analysis/locks/state.h"

struct locks *locks_new(struct subjects *subjects)
{
	struct locks *locks = xcalloc(1, sizeof(*locks));

	locks->subjects = subjects;
	locks->report.stacks = stacks_new(subjects->trace);
	return locks;
}

void locks_keep_stacks_apart(struct locks *locks)
{
	locks->by_stack = true;
}

static int order(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_path_and_thread(const void *one, const void *other)
{
	const struct lock_share *a = one, *b = other;

	return order(a->path, b->path)			   ?:
		       order(a->thread.tid, b->thread.tid) ?:
							     strcmp(a->thread.comm, b->thread.comm);
}

static int most_first(const void *one, const void *other)
{
	const struct lock_share *a = one, *b = other;

	return order(b->ns, a->ns) ?: by_path_and_thread(a, b);
}

static void absorb(struct lock_share *into, const struct lock_share *part)
{
	into->count += part->count;
	into->ns += part->ns;
	if (part->longest > into->longest)
		into->longest = part->longest;
}

/* Joins the tallies of each path. Where the path is unknown, threads stay apart if @by_thread. */
static struct lock_share *make_shares(const struct locks *locks, const struct map *tallies,
				      bool by_thread, const struct map *aliases, size_t *count)
{
	struct lock_share *shares = xcalloc(tallies->count + 1, sizeof(*shares));
	size_t parts = 0;

	map_for_each(slot, tallies) {
		const struct tally *tally = slot->pointer;
		struct lock_share *share = &shares[parts++];

		*share = (struct lock_share){ stacks_path(locks->report.stacks, slot->key >> 32),
					      tally->count,
					      tally->ns,
					      tally->longest,
					      1,
					      { 0 } };
		share->path = map_value(aliases, share->path) ?: share->path;
		memcpy(&share->thread, intern_key(&locks->names, (uint32_t)slot->key),
		       sizeof(share->thread));
	}
	qsort(shares, parts, sizeof(*shares), by_path_and_thread);
	*count = 0;
	for (size_t i = 0; i < parts;) {
		struct lock_share sum = { .path = shares[i].path };
		uint64_t most = 0;

		do {
			struct lock_share one = shares[i];

			while (++i < parts && shares[i].path == one.path &&
			       shares[i].thread.tid == one.thread.tid)
				absorb(&one, &shares[i]);
			if (!sum.threads++ || one.ns > most) {
				sum.thread = one.thread;
				most = one.ns;
			}
			absorb(&sum, &one);
		} while (i < parts && shares[i].path == sum.path && (sum.path || !by_thread));
		shares[(*count)++] = sum;
	}
	qsort(shares, *count, sizeof(*shares), most_first);
	return shares;
}

/* The same for each call site, whatever called that. Its heaviest path stands for it. */
static struct lock_share *make_sites(const struct locks *locks, const struct map *tallies,
				     bool by_thread, bool by_site, size_t *count)
{
	static struct frames frames;
	struct intern sites = { 0 };
	struct map aliases = { 0 };
	struct lock_share *shares = make_shares(locks, tallies, by_thread, &aliases, count);

	if (!by_site || *count < 2)
		return shares;
	for (size_t i = 0; i < *count; i++) {
		const struct frame *caller;
		uint64_t *first;
		char *key;

		stacks_name(locks->report.stacks, shares[i].path, &frames);
		caller = frames_caller(&frames);
		if (!caller)
			continue;
		key = xasprintf("%s %s %jx", caller->function ?: "",
				caller->file	      ?:
					caller->image ?:
							"",
				(uintmax_t)(caller->file ? caller->line : caller->offset));
		first = intern_value(&sites, xintern(&sites, key, strlen(key)));
		*first = *first ?: shares[i].path;
		xmap_insert(&aliases, shares[i].path)->value = *first;
		free(key);
	}
	free(shares);
	shares = make_shares(locks, tallies, by_thread, &aliases, count);
	intern_free(&sites);
	map_free(&aliases);
	return shares;
}

static uint64_t total(const struct map *tallies)
{
	uint64_t ns = 0;

	map_for_each(slot, tallies)
		ns += ((const struct tally *)slot->pointer)->ns;
	return ns;
}

static void complete(struct locks *locks, struct contention *lock, bool by_site)
{
	struct lock_row *row = &lock->row;

	row->waits = lock->waits.count;
	row->longest_wait = lock->waits.max;
	row->median_wait = histogram_percentile(&lock->waits, 50);
	row->p99_wait = histogram_percentile(&lock->waits, 99);
	if (lock->process) {
		const struct lock_thread *process = intern_key(&locks->names, lock->process);

		row->pid = process->pid;
		row->comm = process->comm;
	}
	row->holders_at_start = total(&lock->holders) < total(&lock->first_holders) / 4;
	row->sites = make_sites(locks, &lock->sites, false, by_site, &row->nr_sites);
	row->holders =
		make_sites(locks, row->holders_at_start ? &lock->first_holders : &lock->holders,
			   true, by_site, &row->nr_holders);
}

/* Naming frames is slow, and many futexes share a stack, so @by_path keeps the answers. */
static bool guess_idle(struct locks *locks, const struct contention *lock, struct map *by_path)
{
	static struct frames frames;
	const uint32_t path = stacks_path(locks->report.stacks, lock->named_by);
	const bool by_votes = lock->idle_votes > 0;
	const uint64_t key = (uint64_t)path << 1 | by_votes;

	if (lock->row.deadlocked)
		return false;
	if (!map_find(by_path, key)) {
		stacks_name(locks->report.stacks, path, &frames);
		xmap_insert(by_path, key)->value = frames_look_idle(&frames, by_votes);
	}
	return map_value(by_path, key);
}

/* Where a circle of waits explains why a process is stuck, its other threads are only idle. */
static bool has_deadlock(const struct locks *locks, const struct contention *lock)
{
	const struct lock_thread *process = intern_key(&locks->names, lock->process);

	for (size_t i = 0; i < locks->report.nr_links; i++)
		if (locks->report.links[i].thread.pid == process->pid)
			return true;
	return false;
}

static int longest_first(const void *one, const void *other)
{
	const struct lock_row *a = &(*(struct contention *const *)one)->row;
	const struct lock_row *b = &(*(struct contention *const *)other)->row;

	return order(b->waited, a->waited)   ?:
		       order(a->pid, b->pid) ?:
					       order(a->address, b->address);
}

const struct lock_report *locks_finish(struct locks *locks, size_t named)
{
	struct lock_report *report = &locks->report;
	size_t ranks[2] = { 0, 0 };
	struct map guesses = { 0 };

	subjects_finish(locks->subjects);
	locks_close(locks, trace_meta(locks->subjects->trace)->end);
	for (size_t i = 0; i < locks->nr_contended; i++)
		locks->contended[i]->row.waited = locks->contended[i]->waits.sum;
	if (locks->nr_contended)
		qsort(locks->contended, locks->nr_contended, sizeof(*locks->contended),
		      longest_first);
	report->rows = xcalloc(locks->nr_contended + 1, sizeof(*report->rows));
	for (size_t i = 0; i < locks->nr_contended; i++) {
		struct contention *lock = locks->contended[i];
		bool is_named;

		if (!lock->waits.count)
			continue;
		if (lock->is_guessed)
			lock->row.idle = guess_idle(locks, lock, &guesses);
		lock->row.stuck = lock->row.stuck && !has_deadlock(locks, lock);
		lock->row.idle &= !lock->row.stuck;
		is_named = ranks[lock->row.idle]++ < named || lock->row.deadlocked;
		complete(locks, lock, is_named && !locks->by_stack);
		if (is_named && lock->named_by)
			lock->row.name =
				stacks_variable(report->stacks, lock->named_by, lock->row.address);
		report->rows[report->nr_rows++] = lock->row;
	}
	map_free(&guesses);
	return report;
}

void locks_free(struct locks *locks)
{
	locks_close(locks, 0);
	for (size_t i = 0; i < locks->nr_contended; i++) {
		struct contention *lock = locks->contended[i];

		histogram_free(&lock->waits);
		map_free_with(&lock->sites, free);
		map_free_with(&lock->holders, free);
		map_free_with(&lock->first_holders, free);
		free(lock->row.sites);
		free(lock->row.holders);
		free(lock);
	}
	free(locks->contended);
	free(locks->report.rows);
	free(locks->report.links);
	intern_free(&locks->names);
	preloaded_free(&locks->layouts);
	stacks_free(locks->report.stacks);
	free(locks);
}
