// SPDX-License-Identifier: MIT
/*
 * Processes and their children: a recorded command as a request, and the waits for a child. A parent
 * that goes on once a child has ended was held up by all of that child's life, and not only by the
 * part since it last woke. So a parallel build's path leads back through the last job to finish.
 */
#include "analysis/why/walk.h"

/* Before Linux 6.16 a process closes its files, which may wake its parent, just before its task.exit. */
#define EXIT_SLACK (5 * NS_PER_MS)

void why_note_birth(const struct why *why, const struct why_thread *creator,
		    struct why_thread *thread, bool is_process)
{
	thread->forked = is_process ? why->now : creator->forked;
	thread->parent_pid = is_process ? creator->who.pid : creator->parent_pid;
	thread->who.arguments = creator->who.arguments;
}

void why_note_arguments(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	const struct etap_ev_arguments *arguments = record->data;
	const struct trace_bytes text = trace_slice(record, arguments->text);

	thread->who.arguments = why_text(why, why_text_id(why, text.data, text.size));
}

void why_start_command(struct why *why, struct why_thread *thread)
{
	struct job *job;

	if (!why->options.command || why->command_began || !thread->who.pid ||
	    thread->who.pid != why->meta->command_pid)
		return;
	why->command_began = true;
	job = why_job_new(why, WHY_VOUCHER, why->now);
	job->is_command = true;
	job->client = thread->id;
	job->name = why_text_id(why, thread->who.comm, strlen(thread->who.comm));
	why_adopt(why, thread, job);
}

uint64_t walk_child_birth(const struct scope *scope, const struct why_thread *thread,
			  const struct segment *wait, uint64_t end)
{
	const struct why_thread *child;

	if (wait->state != WHY_WAITING || wait->via || !scope->walk->follows_children_from ||
	    thread->shared)
		return 0;
	child = why_thread(scope->walk->why, wait->other);
	if (!child || !child->exited || child->exited > end + EXIT_SLACK || !child->parent_pid ||
	    child->parent_pid != thread->who.pid)
		return 0;
	/* One that is older than the request was not started for it. */
	return child->forked >= scope->walk->follows_children_from && child->forked < end ?
		       child->forked :
		       0;
}

void walk_child(const struct scope *scope, struct why_thread *thread, const struct segment *wait,
		uint64_t from, uint64_t to)
{
	const struct segment whole = { .other = wait->other,
				       .span = wait->span,
				       .state = WHY_ON_CHILD };

	scope->walk->credit--;
	walk_add_plain(scope, thread, &whole, NULL, from, to);
}
