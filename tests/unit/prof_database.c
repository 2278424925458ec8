// SPDX-License-Identifier: MIT
/* The profile database keeps what it confirmed, through merges, kills and damage. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profile/database.h"
#include "profile/unsaved.h"
#include "unit.h"

#define NOON 1767268800000000000LL /* 2026-01-01 12:00 GMT */
#define MINUTE 60000000000LL
#define LABELS 7

static char epoch[EPOCH_NAME_SIZE];
static struct database_error error;
static struct sym_place places[3];

static void start(void)
{
	static struct sym_space *space;

	ck_assert(!chdir(mkdtemp((char[]){ "dbXXXXXX" })));
	ck_assert(!database_new_epoch(".", NOON, epoch, &error));
	space = sym_space_new(sym_cache_new(), getpid());
	ck_assert(!sym_space_load(space));
	places[0] = sym_space_find(space, (uintptr_t)database_list);
	places[1] = sym_space_find(space, (uintptr_t)database_expire);
	places[2] = sym_space_find(space, (uintptr_t)database_read);
}

static enum sym_detail only_functions(void *context, struct sym_image *image)
{
	(void)context;
	(void)image;
	return SYM_FUNCTIONS;
}

/* Adds to @truth, by label and innermost place, the 100 random samples that it saves. */
static enum database_status save(uint64_t serial, int64_t at, uint64_t truth[LABELS][3])
{
	struct batch batch = { .hz = 99, .serial = serial };
	enum database_status status;

	profile_cover(&batch.profile, at, at + 5 * MINUTE);
	for (int i = 0; i < 100; i++) {
		char label[] = { (char)('a' + unit_random() % LABELS), 0 };
		struct profile_stack stack = { .hz = 99, .pid = 1 + unit_random() % 3 };
		size_t depth = 1 + unit_random() % 4, pick = 0;
		struct sym_place chain[4];

		for (size_t level = depth; level--;) {
			pick = unit_random() % 3;
			chain[level] = places[pick];
		}
		truth[label[0] - 'a'][pick]++;
		stack.label = profile_add_string(&batch.profile, label);
		batch_add(&batch, &stack, chain, depth);
	}
	status = database_save(".", epoch, &batch, only_functions, NULL, &error);
	batch_free(&batch);
	return status;
}

static enum database_status load(int64_t since, uint64_t found[LABELS][3], uint64_t *samples)
{
	static const char *const names[] = { "database_list", "database_expire", "database_read" };
	struct profile profile = { 0 };
	enum database_status status = database_read(
		".", epoch, &(struct database_query){ .since = since }, &profile, &error);

	memset(found, 0, sizeof(uint64_t[LABELS][3]));
	for (uint32_t id = 1; id <= profile.stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(&profile, id);
		const char *name =
			profile_string(&profile, profile_running(&profile, stack)->function);
		int place = !strcmp(name, names[1]) ? 1 : !strcmp(name, names[2]) ? 2 : 0;

		if (strcmp(name, names[place]) != 0)
			ck_abort_msg("a sample is in %s", name);
		found[*profile_string(&profile, stack->label) - 'a'][place] +=
			profile_count(&profile, id);
	}
	*samples = profile.samples;
	profile_free(&profile);
	return status;
}

TEST(merging_keeps_every_count_and_coarsens_time)
{
	uint64_t truth[LABELS][3] = { 0 }, found[LABELS][3], samples;
	const int64_t since = NOON + 110 * MINUTE;

	start();
	for (int i = 0; i < 36; i++)
		ck_assert(!save(i + 1, NOON + 5 * MINUTE * i, truth));
	ck_assert(!load(since, found, &samples));
	ck_assert_uint_eq(samples, 1400);

	ck_assert(!database_compact(".", epoch, false, NOON + 5 * DATABASE_HOUR, &error));
	ck_assert(!load(since, found, &samples));
	ck_assert_uint_eq(samples, 2400);
	ck_assert(!load(0, found, &samples));
	ck_assert_mem_eq(found, truth, sizeof(truth));

	ck_assert(!database_compact(".", epoch, true, NOON + 3 * DATABASE_DAY, &error));
	ck_assert(!load(since, found, &samples));
	ck_assert_mem_eq(found, truth, sizeof(truth));
}

static struct profile totals(const struct profile_filter *filter)
{
	struct profile profile = { 0 }, sums;

	ck_assert(!database_read(".", epoch, &(struct database_query){ .filter = filter }, &profile,
				 &error));
	sums = (struct profile){ .samples = profile.samples, .lost = profile.lost };
	profile_free(&profile);
	return sums;
}

TEST(merging_keeps_pids_cgroups_and_the_users_of_labels)
{
	const struct profile_filter filters[] = {
		{ .pids = (uint32_t[]){ 9, 2 }, .nr_pids = 2 },
		{ .cgroups = { (char *[]){ "/none", "/a/" }, 2 } },
		{ .containers = { (char *[]){ "none", "WEB" }, 2 } },
		{ .label = "job", .label_uid = &(uint32_t){ 1000 } },
	};
	static const char *const cgroups[] = { "/a", "/a/b", "/ab", "" };
	uint64_t truth[4] = { 0 };

	start();
	for (int serial = 1; serial <= 30; serial++) {
		struct batch batch = { .hz = 99, .serial = serial };

		profile_cover(&batch.profile, NOON + 5 * MINUTE * serial,
			      NOON + 5 * MINUTE * serial);
		for (int i = 0; i < 100; i++) {
			const uint32_t cgroup = unit_random() % 4, contained = unit_random() % 2;
			struct profile_stack stack = {
				.hz = 99,
				.pid = 1 + unit_random() % 3,
				.label = profile_add_string(&batch.profile, "job"),
				.label_uid = unit_random() % 2 * 1000,
				.cgroup = profile_add_string(&batch.profile, cgroups[cgroup]),
				.container =
					profile_add_string(&batch.profile, contained ? "web" : ""),
			};

			truth[0] += stack.pid == 2;
			truth[1] += cgroup < 2;
			truth[2] += contained;
			truth[3] += stack.label_uid == 1000;
			batch_add(&batch, &stack, places, 1 + unit_random() % 3);
		}
		ck_assert(!database_save(".", epoch, &batch, only_functions, NULL, &error));
		batch_free(&batch);
	}
	for (int days = 0; days <= 4; days += 2) {
		ck_assert(!database_compact(".", epoch, true, NOON + days * DATABASE_DAY, &error));
		for (int i = 0; i < 4; i++)
			ck_assert_uint_eq(totals(&filters[i]).samples, truth[i]);
	}
}

TEST(unsaved_samples_are_lost_once_their_daemon_has_gone)
{
	const struct unsaved_batch held[] = { { 1, 100, NOON, NOON }, { 2, 7, NOON, NOON } };
	uint64_t truth[LABELS][3] = { 0 };
	pid_t daemon;

	start();
	daemon = fork();
	if (!daemon) {
		struct unsaved_note note = { 0 };

		unsaved_move(&note, ".", epoch);
		unsaved_write(&note, held);
		raise(SIGSTOP);
		_exit(0);
	}
	waitpid(daemon, NULL, WUNTRACED);
	ck_assert_uint_eq(totals(NULL).lost, 0);
	kill(daemon, SIGKILL);
	waitpid(daemon, NULL, 0);
	ck_assert_uint_eq(totals(NULL).lost, 107);
	ck_assert(!save(1, NOON, truth));
	ck_assert_uint_eq(totals(NULL).lost, 7);
}

TEST(a_batch_that_is_saved_twice_counts_once)
{
	uint64_t found[LABELS][3] = { 0 }, samples;

	start();
	ck_assert(!save(1, NOON, found));
	ck_assert(!save(1, NOON, found));
	ck_assert(!load(0, found, &samples));
	ck_assert_uint_eq(samples, 100);
}

TEST(a_hundred_kills_lose_nothing_that_was_confirmed)
{
	volatile uint64_t *confirmed =
		mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t found[LABELS][3] = { 0 }, samples;

	start();
	ck_assert(!save(++*confirmed, NOON, found));
	for (int round = 0; round < 100; round++) {
		pid_t child = fork();
		int status;

		while (!child) {
			if (save(*confirmed + 1, NOON, found))
				_exit(1);
			if (++*confirmed % 3 == 0 &&
			    database_compact(".", epoch, true, NOON + 3 * DATABASE_DAY, &error))
				_exit(1);
		}
		usleep(unit_random() % 40000);
		kill(child, SIGKILL);
		waitpid(child, &status, 0);
		ck_assert(WIFSIGNALED(status));
		ck_assert_msg(!load(0, found, &samples), "%s", error.text);
		ck_assert(samples == *confirmed * 100 || samples == *confirmed * 100 + 100);
	}
}

TEST(a_changed_bit_never_gives_wrong_names_or_more_samples)
{
	uint64_t truth[LABELS][3] = { 0 }, found[LABELS][3], samples;
	int noticed = 0, fd;
	struct stat file;

	start();
	for (int i = 0; i < 3; i++)
		ck_assert(!save(i + 1, NOON, truth));
	fd = open("202601011200.db", O_RDWR);
	ck_assert(!fstat(fd, &file));
	for (int round = 0; round < 500; round++) {
		char byte = 0, other;
		off_t at;

		do
			at = (off_t)(unit_random() % file.st_size);
		while (pread(fd, &byte, 1, at) == 1 && !byte);
		other = (char)(byte ^ 1 << unit_random() % 8);
		ck_assert(pwrite(fd, &other, 1, at) == 1);
		noticed += load(0, found, &samples) != DATABASE_OK;
		for (int i = 0; i < LABELS * 3; i++)
			ck_assert_uint_le(found[i / 3][i % 3], truth[i / 3][i % 3]);
		ck_assert(pwrite(fd, &byte, 1, at) == 1);
	}
	ck_assert_int_gt(noticed, 100);
}

static void expect_epochs(const char *wanted)
{
	struct epoch_entry *epochs;
	int count = database_list(".", &epochs);
	char names[512] = "";

	for (int i = 0; i < count; i++)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s ",
			 epochs[i].name + 6);
	ck_assert_str_eq(names, wanted);
	free(epochs);
}

TEST(epochs_keep_their_order_when_the_clock_is_set_back)
{
	static const int minutes[] = { 30, -60, 30, -59, 90 };

	start();
	for (int i = 0; i < 5; i++)
		ck_assert(!database_new_epoch(".", NOON + minutes[i] * MINUTE, epoch, &error));
	expect_epochs("011200 011230 011100 011230-2 011101 011330 ");
	database_expire(".", epoch, 0, 1);
	expect_epochs("011230-2 011101 011330 ");
}

TEST(epochs_are_named_in_order_and_expire_but_for_three)
{
	start();
	ck_assert_str_eq(epoch, "202601011200");
	ck_assert(!database_new_epoch(".", NOON + MINUTE - 1, epoch, &error));
	for (int day = 1; day <= 4; day++)
		ck_assert(!database_new_epoch(".", NOON + day * DATABASE_DAY, epoch, &error));
	database_expire(".", epoch, NOON, UINT64_MAX);
	expect_epochs("011200 011200-2 021200 031200 041200 051200 ");
	database_expire(".", epoch, NOON + DATABASE_DAY + MINUTE, UINT64_MAX);
	expect_epochs("021200 031200 041200 051200 ");
	database_expire(".", epoch, 0, 1);
	expect_epochs("031200 041200 051200 ");
	database_expire(".", epoch, INT64_MAX, 1);
	expect_epochs("031200 041200 051200 ");
}
