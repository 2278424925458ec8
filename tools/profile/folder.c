// SPDX-License-Identifier: MIT
/* Lists, starts and removes the epochs in a database's folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/parse.h"
#include "profile/epoch.h"

#define SECOND ((int64_t)NS_PER_S)

char *database_path(const char *dir, const char *name, const char *suffix)
{
	/* SQLite may take a name that starts with "file:" for a URI. */
	return xasprintf("%s%s/%s.db%s", strncmp(dir, "file:", 5) ? "" : "./", dir, name, suffix);
}

/* YYYYMMDDHHMM.db or YYYYMMDDHHMM-N.db */
static bool parse_name(const char *file, struct epoch_entry *entry)
{
	struct tm date = { 0 };
	char *rest = strspn(file, "0123456789") == 12 ? strptime(file, "%Y%m%d%H%M", &date) : NULL;
	time_t start;

	if (rest != file + 12)
		return false;
	entry->number = 1;
	if (rest[0] == '-' && rest[1] > '0' && rest[1] <= '9')
		entry->number = (unsigned int)strtoul(rest + 1, &rest, 10);
	start = timegm(&date);
	if (strcmp(rest, ".db") != 0 || rest - file >= EPOCH_NAME_SIZE - 2 || start < 0 ||
	    start > (INT64_MAX - DATABASE_DAY) / SECOND)
		return false;
	snprintf(entry->name, sizeof(entry->name), "%.*s", (int)(rest - file), file);
	entry->start = start * SECOND;
	return true;
}

static int by_age(const void *left, const void *right)
{
	const struct epoch_entry *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

int database_list(const char *dir, struct epoch_entry **epochs)
{
	DIR *folder = opendir(dir);
	size_t capacity = 0;
	int count = 0;

	*epochs = NULL;
	if (!folder)
		return -errno;
	for (const struct dirent *file; (file = readdir(folder));) {
		struct epoch_entry entry;
		struct stat status;

		if (!parse_name(file->d_name, &entry) ||
		    fstatat(dirfd(folder), file->d_name, &status, 0) || !S_ISREG(status.st_mode))
			continue;
		entry.bytes = (uint64_t)status.st_size;
		GROW(*epochs, capacity, count + 1);
		(*epochs)[count++] = entry;
	}
	closedir(folder);
	if (*epochs)
		qsort(*epochs, (size_t)count, sizeof(**epochs), by_age);
	return count;
}

static void remove_epoch(const char *dir, const char *name)
{
	static const char *const suffixes[] = { "", "-journal" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *path = database_path(dir, name, suffixes[i]);

		unlink(path);
		free(path);
	}
}

static void choose_name(const char *dir, int64_t now, char name[EPOCH_NAME_SIZE])
{
	struct epoch_entry *epochs;
	int count = database_list(dir, &epochs);
	time_t seconds = now / SECOND;
	unsigned int number = 1;
	struct tm date;

	for (int i = 0; i < count; i++)
		if (epochs[i].start / SECOND == seconds - seconds % 60)
			number = epochs[i].number + 1;
	free(epochs);
	strftime(name, EPOCH_NAME_SIZE, "%Y%m%d%H%M", gmtime_r(&seconds, &date));
	if (number > 1)
		snprintf(name + 12, EPOCH_NAME_SIZE - 12, "-%u", number);
}

/* The file gets its name only when it is whole, so a kill leaves no epoch that looks damaged. */
enum database_status database_new_epoch(const char *dir, int64_t now, char name[EPOCH_NAME_SIZE],
					struct database_error *error)
{
	char *draft = database_path(dir, ".new", ""), *path, chosen[EPOCH_NAME_SIZE];
	int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct epoch epoch;
	bool made;

	choose_name(dir, now, chosen);
	path = database_path(dir, chosen, "");
	remove_epoch(dir, ".new");
	epoch_open(&epoch, xstrdup(draft), EPOCH_CREATE, error);
	epoch_set(&epoch, "start", now);
	made = !epoch_close(&epoch);
	if (made && (rename(draft, path) || folder < 0 || fsync(folder))) {
		snprintf(error->text, sizeof(error->text), "%s: %m", path);
		made = false;
	}
	if (made)
		memcpy(name, chosen, strlen(chosen) + 1);
	else
		remove_epoch(dir, ".new");
	if (folder >= 0)
		close(folder);
	free(draft);
	free(path);
	return made ? DATABASE_OK : DATABASE_FAILED;
}

void database_expire(const char *dir, const char *current, int64_t oldest, uint64_t max_bytes)
{
	struct epoch_entry *epochs;
	int count = database_list(dir, &epochs);
	uint64_t bytes = 0;

	if (!epochs)
		return;
	for (int i = 0; i < count; i++)
		bytes += epochs[i].bytes;
	for (int i = 0; i < count - DATABASE_ALWAYS_KEPT; i++) {
		/* An epoch ends where the next one starts, and after a day at the latest. */
		bool old = epochs[i + 1].start < oldest || epochs[i].start + DATABASE_DAY < oldest;

		if ((!old && bytes <= max_bytes) || !strcmp(epochs[i].name, current))
			continue;
		remove_epoch(dir, epochs[i].name);
		bytes -= epochs[i].bytes;
	}
	free(epochs);
}
