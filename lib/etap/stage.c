// SPDX-License-Identifier: MIT
/* The life of a thread's staging page: making it, emptying it when full, and ending it. */
#include "stage.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/rseq.h>
#include <time.h>
#include <unistd.h>

#include <etap/ioctl.h>

/* After a refusal, this many records go by ioctl before the thread asks for a page again. */
#define RETRY_AFTER 4096

static const struct etap_stage no_stage = { .busy = 1 };

ETAP_THREAD_LOCAL struct etap_stage *etap_stage = (struct etap_stage *)&no_stage;
ptrdiff_t etap_cpu_offset;

static ETAP_THREAD_LOCAL struct {
	volatile bool changing; /* keeps signal handlers out while the page is made or ended */
	uint16_t wait;
} self;

/* The key whose destructor unmaps a thread's page, plus one; 0 before it is made. */
static unsigned int exit_key;
#define KEY_DELETED (~0U)

static void drop_stage(void)
{
	struct etap_stage *const stage = etap_stage;

	etap_stage = (struct etap_stage *)&no_stage;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	/* The kernel takes what is left in the page as it is unmapped, at the latest on exit. */
	if (stage != &no_stage && !etap_confined)
		munmap(stage, ETAP_STAGE_SIZE);
}

/* Later destructors may still probe. They use the ioctl, as nobody would unmap a new page. */
static void at_thread_exit(void *unused)
{
	(void)unused;
	self.changing = true;
	drop_stage();
}

/* Made early, as libc allocates memory to set the value of a key with a high number. */
__attribute__((constructor)) static void make_exit_key(void)
{
	unsigned int none = 0;
	pthread_key_t key;

	if (__atomic_load_n(&exit_key, __ATOMIC_ACQUIRE) ||
	    pthread_key_create(&key, at_thread_exit))
		return;
	if (!__atomic_compare_exchange_n(&exit_key, &none, key + 1, false, __ATOMIC_RELEASE,
					 __ATOMIC_RELAXED))
		pthread_key_delete(key);
}

/* The key's destructor may be about to be unloaded with a plug-in. */
__attribute__((destructor)) static void delete_exit_key(void)
{
	const unsigned int key = __atomic_exchange_n(&exit_key, KEY_DELETED, __ATOMIC_ACQ_REL);

	if (key && key != KEY_DELETED)
		pthread_key_delete(key - 1);
	if (!self.changing && !etap_stage->busy) {
		self.changing = true;
		drop_stage();
		self.changing = false;
	}
}

static bool has_rseq(void)
{
	const ptrdiff_t offset = __rseq_offset + (ptrdiff_t)offsetof(struct rseq, cpu_id);

	if (!__rseq_size || *(volatile int32_t *)((char *)__builtin_thread_pointer() + offset) < 0)
		return false;
	if (__atomic_load_n(&etap_cpu_offset, __ATOMIC_RELAXED) != offset)
		__atomic_store_n(&etap_cpu_offset, offset, __ATOMIC_RELAXED);
	return true;
}

/* The kernel opens the fast path when the counter is the clock; it also needs rseq. */
static void check_fast_path(struct etap_stage *stage)
{
	if (!ETAP_HAVE_COUNTER || !has_rseq())
		__atomic_store_n(&stage->limit, 0, __ATOMIC_RELAXED);
}

static void open_stage(void)
{
	struct etap_ioc_stage_open request = { .size = sizeof(request),
					       .layout = ETAP_LAYOUT_VERSION };
	unsigned int key;
	int error;

	drop_stage();
	error = etap_device_ioctl(ETAP_IOC_STAGE_OPEN, &request);
	if (error) {
		/* EAGAIN is for a vfork() child, which shares self with its parent. */
		self.wait = error == -EAGAIN ? 0 : RETRY_AFTER;
		return;
	}
	check_fast_path((struct etap_stage *)(uintptr_t)request.address);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	etap_stage = (struct etap_stage *)(uintptr_t)request.address;
	make_exit_key();
	key = __atomic_load_n(&exit_key, __ATOMIC_ACQUIRE);
	if (key && key != KEY_DELETED)
		pthread_setspecific(key - 1, &no_stage);
}

struct etap_stage *etap_stage_get(void)
{
	/* No id: there is no page yet, or this is the blank one that a forked child sees. */
	if (unlikely(!etap_stage->id)) {
		const int saved_errno = errno;

		if (self.changing || (etap_stage != &no_stage && etap_stage->busy))
			return NULL;
		if (self.wait) {
			self.wait--;
			return NULL;
		}
		self.changing = true;
		open_stage();
		self.changing = false;
		errno = saved_errno;
	}
	return etap_stage_enter(etap_stage) ? etap_stage : NULL;
}

static bool reset(struct etap_stage *stage)
{
	int error = etap_device_ioctl(ETAP_IOC_STAGE_RESET, (void *)(uintptr_t)stage->id);

	/* The device is out of reach, as after close_range() and chroot(). */
	if (error && error != -ESRCH) {
		const int saved_errno = errno;

		stage->knock = 1;
		syscall(SYS_msync, stage, ETAP_STAGE_SIZE, MS_SYNC);
		error = (int)__atomic_exchange_n(&stage->knock, 0, __ATOMIC_RELAXED);
		errno = saved_errno;
	}
	if (error)
		return false;
	check_fast_path(stage);
	return true;
}

static void stamp_slowly(const struct etap_stage *stage, struct etap_raw *raw)
{
	const int saved_errno = errno;
	struct timespec now;

	if (stage->clock == ETAP_CLOCK_MONOTONIC) {
		clock_gettime(CLOCK_MONOTONIC, &now);
		raw->time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	} else {
		etap_stamp(raw);
	}
	if (!stage->limit)
		raw->who = (uint32_t)sched_getcpu();
	errno = saved_errno;
}

static bool make_room(struct etap_stage *stage, uint32_t size)
{
	if (stage->stale || stage->length > ETAP_STAGE_DATA_SIZE - size)
		return reset(stage);
	return true;
}

static bool can_read_clock(const struct etap_stage *stage)
{
	return stage->clock != ETAP_STAGE_NO_CLOCK &&
	       (ETAP_HAVE_COUNTER || stage->clock == ETAP_CLOCK_MONOTONIC);
}

bool etap_claim_slow(struct etap_claim *claim, uint32_t header)
{
	const uint32_t size = ETAP_RECORD_SIZE(header >> 16);
	struct etap_stage *const stage = etap_stage_get();
	struct etap_raw *raw;

	if (!stage)
		return false;
	if (!make_room(stage, size) || !can_read_clock(stage)) {
		etap_stage_leave(stage);
		return false;
	}
	raw = (struct etap_raw *)((char *)stage->data + stage->length);
	*(etap_half *)raw = header;
	stamp_slowly(stage, raw);
	claim->stage = stage;
	claim->end = stage->length + size;
	claim->payload = (uint64_t *)(raw + 1);
	return true;
}
