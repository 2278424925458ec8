// SPDX-License-Identifier: MIT
/*
 * Opens /dev/etap, and opens it again when the app has closed it. Calls go through syscall(), as
 * libc's wrappers are cancellation points.
 */
#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <etap.h>
#include <etap/events.h>
#include <mach/etap.h>

/*
 * The app may close our descriptor and get its number for a file of its own. So ours carries a mark
 * that can be read without touching the file: the signal for I/O that it never sends. Should a
 * stranger have the same mark, it refuses the ioctl, and is left alone from then on.
 */
#define MARK_SIGNAL 59

const unsigned char *etap_statuses;
unsigned char etap_connected;
unsigned char etap_confined;
const unsigned char *etap_probe_status = &etap_site_unbound;

static int device_fd = -1;
static uint32_t next_try_ms;
static int last_error;

static bool is_ours(int fd)
{
	return syscall(SYS_fcntl, fd, F_GETSIG) == MARK_SIGNAL;
}

static int open_marked(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, ETAP_DEVICE, O_RDWR | O_CLOEXEC | O_LARGEFILE);

	/* A daemon that closed its standard streams is about to claim those numbers. */
	if (fd >= 0 && fd <= STDERR_FILENO) {
		const int low = fd;

		fd = (int)syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		syscall(SYS_close, low);
	}
	if (fd < 0)
		return errno == ENODEV || errno == ENXIO ? -ENOENT : -errno;
	syscall(SYS_fcntl, fd, F_SETSIG, MARK_SIGNAL);
	return fd;
}

/* Replaces the descriptor old, unless another thread was quicker. */
static int reopen(int old)
{
	const int fd = open_marked();

	if (fd < 0 || __atomic_compare_exchange_n(&device_fd, &old, fd, false, __ATOMIC_RELAXED,
						  __ATOMIC_RELAXED))
		return fd;
	if (old != fd)
		syscall(SYS_close, fd);
	return old;
}

static int descriptor(void)
{
	const int fd = __atomic_load_n(&device_fd, __ATOMIC_RELAXED);

	return is_ours(fd) ? fd : reopen(fd);
}

static int map_statuses(void)
{
	const unsigned char *mapped = NULL;
	const int fd = descriptor();
	unsigned char *map;

	if (fd < 0)
		return fd;
	map = mmap(NULL, ETAP_STATUS_MAP_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
		return -errno;
	if (__atomic_compare_exchange_n(&etap_statuses, &mapped, map, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		mapped = map;
	else
		munmap(map, ETAP_STATUS_MAP_SIZE);
	__atomic_store_n(&etap_probe_status, mapped + ETAP_EV_USER_PROBE, __ATOMIC_RELEASE);
	__atomic_store_n(&etap_connected, 1, __ATOMIC_RELEASE);
	return 0;
}

int etap_connect(void)
{
	const int saved_errno = errno;
	const int result = __atomic_load_n(&etap_connected, __ATOMIC_ACQUIRE) ? 0 : map_statuses();

	errno = saved_errno;
	return result;
}

int etap_device_attach(void)
{
	struct timespec now;
	uint32_t now_ms;
	int error;

	if (__atomic_load_n(&etap_connected, __ATOMIC_ACQUIRE))
		return 0;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	now_ms = (uint32_t)now.tv_sec * 1000U + (uint32_t)(now.tv_nsec / 1000000);
	error = __atomic_load_n(&last_error, __ATOMIC_ACQUIRE);
	if (error && __atomic_load_n(&next_try_ms, __ATOMIC_RELAXED) - now_ms - 1 < 1000)
		return error;
	error = etap_connect();
	__atomic_store_n(&next_try_ms, now_ms + 1000, __ATOMIC_RELAXED);
	__atomic_store_n(&last_error, error, __ATOMIC_RELEASE);
	return error;
}

static int call(int fd, unsigned long command, void *arg)
{
	const long result = fd < 0 ? fd : syscall(SYS_ioctl, fd, command, arg);

	return fd >= 0 && result < 0 ? -errno : (int)result;
}

int etap_device_ioctl(unsigned long command, void *arg)
{
	int result = etap_device_attach();
	const int saved_errno = errno;
	int fd;

	if (result)
		return result;
	fd = descriptor();
	result = call(fd, command, arg);
	if (result == -EBADF)
		result = call(descriptor(), command, arg);
	else if (result == -ENOTTY && syscall(SYS_ioctl, fd, ETAP_IOC_STAGE_RESET, 0) < 0 &&
		 errno != ESRCH) /* The real device knows that call, and has no page 0. */
		result = call(reopen(fd), command, arg);
	errno = saved_errno;
	return result;
}

int etap_device_probe(uint16_t event, const void *payload, uint32_t size)
{
	struct etap_ioc_probe probe = {
		.size = sizeof(probe),
		.event = event,
		.payload_size = size,
		.payload = (uintptr_t)payload,
	};

	return etap_device_ioctl(ETAP_IOC_PROBE, &probe);
}

/* A plug-in with its own copy of the library must not leak a descriptor each time it unloads. */
__attribute__((destructor)) static void close_device(void)
{
	const int saved_errno = errno;
	const int fd = __atomic_exchange_n(&device_fd, -1, __ATOMIC_RELAXED);

	if (fd >= 0 && !etap_confined && is_ours(fd))
		syscall(SYS_close, fd);
	errno = saved_errno;
}
