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
#include "profile/unsaved.h"

#define SECOND ((int64_t)NS_PER_S)
/* Lists the epochs in their true order, and is there only while that is not their names'. */
#define ORDER_FILE "etapd.order"

bool database_is_same(const char *dir, const char *other)
{
	struct stat first, second;

	return !stat(dir, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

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

static int by_name(const struct epoch_entry *a, const struct epoch_entry *b)
{
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static int by_age(const void *left, const void *right)
{
	const struct epoch_entry *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return by_name(a, b);
}

static void read_order(const char *dir, struct epoch_entry *epochs, int count)
{
	char *path = xasprintf("%s/" ORDER_FILE, dir), line[EPOCH_NAME_SIZE + 2];
	FILE *file = fopen(path, "re");
	struct intern names = { 0 };

	free(path);
	while (file && fgets(line, sizeof(line), file))
		profile_intern(&names, line, strcspn(line, "\r\n"));
	if (file)
		fclose(file);
	for (int i = 0; i < count; i++)
		epochs[i].rank = intern_find(&names, epochs[i].name, strlen(epochs[i].name));
	intern_free(&names);
}

/* Notes that @newest follows all others, even if the clock was set back. Sets errno. */
static bool write_order(const char *dir, const struct epoch_entry *epochs, int count,
			const struct epoch_entry *newest)
{
	char *path = xasprintf("%s/" ORDER_FILE, dir), *draft = xasprintf("%s/.order", dir);
	bool names_suffice = true, written = true;

	for (int i = 0; i < count; i++)
		names_suffice &= by_name(&epochs[i], i + 1 < count ? &epochs[i + 1] : newest) < 0;
	if (names_suffice) {
		unlink(path);
	} else {
		FILE *file = fopen(draft, "we");

		for (int i = 0; file && i <= count; i++)
			fprintf(file, "%s\n", i < count ? epochs[i].name : newest->name);
		written = file && !fflush(file) && !fsync(fileno(file)) && !rename(draft, path);
		if (file)
			fclose(file);
	}
	free(path);
	free(draft);
	return written;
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
	if (*epochs) {
		read_order(dir, *epochs, count);
		qsort(*epochs, (size_t)count, sizeof(**epochs), by_age);
	}
	return count;
}

static void remove_epoch(const char *dir, const char *name)
{
	static const char *const suffixes[] = { "", "-journal", UNSAVED_SUFFIX };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *path = database_path(dir, name, suffixes[i]);

		unlink(path);
		free(path);
	}
}

static struct epoch_entry choose_name(const struct epoch_entry *epochs, int count, int64_t now)
{
	const time_t seconds = now / SECOND;
	struct epoch_entry chosen = { .start = (seconds - seconds % 60) * SECOND, .number = 1 };
	struct tm date;

	for (int i = 0; i < count; i++)
		if (epochs[i].start == chosen.start && epochs[i].number >= chosen.number)
			chosen.number = epochs[i].number + 1;
	strftime(chosen.name, EPOCH_NAME_SIZE, "%Y%m%d%H%M", gmtime_r(&seconds, &date));
	if (chosen.number > 1)
		snprintf(chosen.name + 12, EPOCH_NAME_SIZE - 12, "-%u", chosen.number);
	return chosen;
}

/* The file gets its name only when it is whole, so a kill leaves no epoch that looks damaged. */
enum database_status database_new_epoch(const char *dir, int64_t now, char name[EPOCH_NAME_SIZE],
					struct database_error *error)
{
	struct epoch_entry *epochs;
	const int count = database_list(dir, &epochs);
	const struct epoch_entry chosen = choose_name(epochs, count, now);
	char *draft = database_path(dir, ".new", ""), *path = database_path(dir, chosen.name, "");
	int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct epoch epoch;
	bool made;

	remove_epoch(dir, ".new");
	/* One of this name that was deleted by hand may have left its other files. */
	if (count >= 0)
		remove_epoch(dir, chosen.name);
	epoch_open(&epoch, xstrdup(draft), EPOCH_CREATE, error);
	epoch_set(&epoch, "start", now);
	made = !epoch_close(&epoch);
	if (made && (!write_order(dir, epochs, count, &chosen) || rename(draft, path) ||
		     folder < 0 || fsync(folder))) {
		snprintf(error->text, sizeof(error->text), "%s: %m", path);
		made = false;
	}
	if (made)
		memcpy(name, chosen.name, EPOCH_NAME_SIZE);
	else
		remove_epoch(dir, ".new");
	if (folder >= 0)
		close(folder);
	free(epochs);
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
