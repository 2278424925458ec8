// SPDX-License-Identifier: MIT
/* Output appears whole or not at all. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/outfile.h"
#include "unit.h"

static size_t temporaries(void)
{
	glob_t found = { 0 };
	size_t count = glob(".*.??????", 0, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? -1 : status.st_size;
}

static int save(const char *path, size_t size)
{
	struct outfile file;

	if (outfile_open(&file, path))
		return 1;
	out_repeat(&file.out, 'x', size);
	return outfile_commit(&file);
}

TEST(the_old_file_stays_until_the_new_is_whole)
{
	struct outfile file;
	struct stat status;

	ck_assert(!save("file", 3) && !chmod("file", 0600) && !symlink("file", "link"));
	ck_assert(!outfile_open(&file, "link"));
	out_str(&file.out, "longer");
	out_flush(&file.out);
	ck_assert_int_eq(size_of("file"), 3);
	ck_assert_uint_eq(temporaries(), 1);
	ck_assert(!outfile_commit(&file) && !stat("file", &status));
	ck_assert_int_eq(status.st_size, 6);
	ck_assert_int_eq(status.st_mode & 0777, 0600);
	ck_assert(outfile_same("link", "./file"));
	ck_assert(save("no/such", 1) && save(".", 1) && save("", 1));
}

TEST(a_failed_write_keeps_the_old_file)
{
	ck_assert(!save("kept", 3));
	signal(SIGXFSZ, SIG_IGN);
	ck_assert(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 16 << 20, 16 << 20 }));
	ck_assert_int_eq(save("kept", 17 << 20), 1);
	ck_assert_int_eq(size_of("kept"), 3);
	ck_assert_uint_eq(temporaries(), 0);
}

TEST(a_fifo_is_written_in_place)
{
	char got[8];
	int fd;

	ck_assert(!mkfifo("fifo", 0600));
	fd = open("fifo", O_RDONLY | O_NONBLOCK);
	ck_assert(!save("fifo", 5));
	ck_assert_int_eq(read(fd, got, sizeof(got)), 5);
}

TEST(a_signal_leaves_nothing)
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct outfile file;
		struct outdir dir;

		signal(SIGTERM, SIG_DFL);
		if (outfile_open(&file, "killed") || outdir_open(&dir, "killed.d/", NULL) ||
		    openat(dir.fd, "part", O_CREAT | O_WRONLY, 0600) < 0 || temporaries() != 2)
			_exit(1);
		raise(SIGTERM);
	}
	waitpid(child, &status, 0);
	ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
	ck_assert_uint_eq(temporaries(), 0);
	ck_assert(size_of("killed") < 0 && size_of("killed.d") < 0);
}

static bool is_part(int fd, const char *name)
{
	(void)fd;
	return !strncmp(name, "part", 4);
}

static int save_folder(const char *name)
{
	struct outdir dir;

	if (outdir_open(&dir, "folder", is_part))
		return 1;
	close(openat(dir.fd, name, O_CREAT | O_WRONLY, 0600));
	return outdir_commit(&dir);
}

TEST(only_our_own_folder_is_replaced)
{
	ck_assert(!save_folder("part1") && !save_folder("part2"));
	ck_assert(size_of("folder/part1") < 0 && !size_of("folder/part2"));
	ck_assert(!save("folder/thesis", 9));
	ck_assert_int_eq(save_folder("part3"), 1);
	ck_assert_int_eq(size_of("folder/thesis"), 9);
	ck_assert_uint_eq(temporaries(), 0);
}
