// SPDX-License-Identifier: MIT
/* Accounts for an exchange: the way to its server, the wait to be read, and the work on it. */
#include "analysis/why/walk.h"

void walk_exchange(const struct scope *outer, const struct job *job, uint32_t replier,
		   uint64_t from, uint64_t to)
{
	uint64_t read = earlier(later(job->read, from), to);
	struct scope scope = *outer;

	if (job->remote) {
		walk_add_around_gaps(
			outer, (struct step_key){ .state = WHY_ON_NETWORK, .detail = job->peer },
			from, to);
		return;
	}
	scope.job = job->id;
	scope.walk->depth++;
	walk_serve(&scope, walk_thread(outer, replier), job->reader ?: replier, read, to);
	walk_visit(&scope, walk_thread(outer, job->reader), from, read, UNREAD, job->client);
	scope.walk->depth--;
}
