/* SPDX-License-Identifier: MIT */
/* Where `etap prof` gets its samples. */
#ifndef ETAP_CMD_ETAP_PROF_H
#define ETAP_CMD_ETAP_PROF_H

#include "capture/source/source.h"
#include "util/out.h"
#include "profile/profile.h"

/* Which samples to read: those of a recording, or else of a database. */
struct prof_selection {
	struct source source; /* the options; its file is NULL for a database */
	const char *database, *epoch, *span;
	struct profile_filter filter;
	uint32_t label_uid; /* for the filter to point at */
	bool with_tids; /* a recording's threads are told apart by more than their names */
	bool needs_containers;
};

/* Those that return int give the exit status, after a message if that is not 0. */
/* Has the daemon that writes @given, or the default database, save. Returns it; to be freed. */
char *prof_find_database(const char *given);
bool prof_has_epoch(const char *database, const char *name);
int prof_load(struct profile *profile, const struct prof_selection *selection);
int prof_list_epochs(struct out *out, const char *database, bool json);

#endif
