// SPDX-License-Identifier: MIT
/* Holds the program back while the tool that started it is behind, so that no record is lost. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "preload/preload.h"

#define NAP_NS 1000000
/* A reader that shows no sign of life for this many naps is not waited for until it does. */
#define PATIENCE 10000

static struct preload_pace *shared;
static uint64_t given_up_at = UINT64_MAX;

void pace_open(void)
{
	const char *path = secure_getenv(PRELOAD_PACE_VARIABLE);
	struct preload_pace *page;
	struct stat status;
	int fd, seals;

	/* Once the tool has gone, the path may lead to any file of another process. */
	if (!path || stat(path, &status) || !S_ISREG(status.st_mode) || status.st_nlink ||
	    status.st_size != sizeof(*page))
		return;
	fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return;
	seals = fcntl(fd, F_GET_SEALS);
	page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return;
	if (seals >= 0 && seals & F_SEAL_SHRINK && page->magic == PRELOAD_PACE_MAGIC)
		__atomic_store_n(&shared, page, __ATOMIC_RELEASE);
	else
		munmap(page, sizeof(*page));
}

static uint32_t microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static void await_reader(struct preload_pace *page, const struct etap_site *site, uint32_t needed)
{
	const struct timespec nap = { 0, NAP_NS };
	const uint32_t start = microseconds();
	uint32_t last_round = 0;
	unsigned int naps = 0;

	while ((int32_t)(needed - __atomic_load_n(&page->read, __ATOMIC_RELAXED)) > 0) {
		uint32_t round = __atomic_load_n(&page->rounds, __ATOMIC_RELAXED);

		if (round != last_round)
			naps = 0;
		last_round = round;
		if (naps == PATIENCE)
			__atomic_store_n(&given_up_at, round, __ATOMIC_RELAXED);
		if (round == __atomic_load_n(&given_up_at, __ATOMIC_RELAXED) || !may_record(site))
			break;
		/* libc's own function would be a point of cancellation. */
		naps += !syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, NULL);
	}
	__atomic_fetch_add(&page->waited, microseconds() - start, __ATOMIC_RELAXED);
}

void pace_pay(const struct etap_site *site)
{
	struct preload_pace *page = __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
	const uint32_t units = -self.credit / PRELOAD_PACE_UNIT + 1;
	const int error = errno;
	uint32_t needed;

	self.credit += (int)(units * PRELOAD_PACE_UNIT);
	if (!page)
		return;
	/* To wait with a lock held would make contention, so other threads wait first. */
	needed = __atomic_add_fetch(&page->paid, units, __ATOMIC_RELAXED) - page->window -
		 (self.held ? page->window / 2 : 0);
	if ((int32_t)(needed - __atomic_load_n(&page->read, __ATOMIC_RELAXED)) > 0)
		await_reader(page, site, needed);
	errno = error;
}
