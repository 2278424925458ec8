// SPDX-License-Identifier: GPL-2.0 OR MIT
/* object.*, and those of their sources that cannot fail, and so need no function's result. */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/ipc.h>
#include <linux/timer.h>
#include <trace/events/sched.h>
#include <trace/events/timer.h>

#include "compat/time.h"
#include "features.h"
#include "object.h"
#include "points.h"
#include "prototype.h"

void etap_object_report(u16 event, const struct etap_ev_object *object)
{
	const enum etap_point point = ETAP_POINT_OBJECT_ATTACH + (event - ETAP_EV_OBJECT_ATTACH);

	if (etap_point_live(point) && !etap_point_object(point, object))
		return;
	etap_total(event, ETAP_NO_VALUE, .object = object->object, .site = object->scope,
		   .kind = object->kind);
	etap_record(event, object, sizeof(*object));
}

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	etap_object_fire(ATTACH, THREAD, child->pid, 0);
}

ETAP_DEFINE_ENTRY(on_thread_end)
{
	etap_object_fire(DETACH, THREAD, current->pid, 0);
}

/* A timerfd's context starts with its timer. */
ETAP_DEFINE_ENTRY(on_anonymous_file)
{
	const char *name = (const char *)etap_arg(regs, 0);

	if (!strcmp(name, "[eventfd]"))
		etap_object_fire(ATTACH, EVENT, etap_arg(regs, 2), 0);
	else if (!strcmp(name, "[timerfd]"))
		etap_object_fire(ATTACH, TIMER, etap_arg(regs, 2), 0);
}

ETAP_DEFINE_ENTRY(on_eventfd_release)
{
	etap_object_fire(DETACH, EVENT, ((struct file *)etap_arg(regs, 1))->private_data, 0);
}

ETAP_DEFINE_ENTRY(on_timerfd_release)
{
	etap_object_fire(DETACH, TIMER, ((struct file *)etap_arg(regs, 1))->private_data, 0);
}

static void detach_system_v(struct ftrace_regs *regs, enum etap_object_kind kind)
{
	const struct kern_ipc_perm *perm = (const void *)etap_arg(regs, 1);

	etap_object_report(ETAP_EV_OBJECT_DETACH,
			   &(struct etap_ev_object){
				   perm->id, etap_ipc_scope((void *)etap_arg(regs, 0)), kind });
}

ETAP_DEFINE_ENTRY(on_mailbox_end)
{
	detach_system_v(regs, ETAP_OBJECT_MAILBOX);
}

ETAP_DEFINE_ENTRY(on_semaphore_end)
{
	detach_system_v(regs, ETAP_OBJECT_SEMAPHORE);
}

ETAP_DEFINE_ENTRY(on_segment_end)
{
	detach_system_v(regs, ETAP_OBJECT_SHARED_MEMORY);
}

ETAP_DEFINE_ENTRY(on_queue_end)
{
	const struct inode *inode = (const void *)etap_arg(regs, 0);

	if (S_ISREG(inode->i_mode))
		etap_object_fire(DETACH, MESSAGE_QUEUE, inode->i_ino, 0);
}

#ifdef ETAP_HAVE_TIMER_START_FLAGS
static void on_timer_start(void *unused, struct timer_list *timer, unsigned long expires,
			   unsigned int flags)
#else
static void on_timer_start(void *unused, struct timer_list *timer, unsigned long expires)
#endif
{
	etap_object_fire(TAKE, TIMER, timer, 0);
}

/* Where a start says whether the timer was armed, neither that nor expiry passes hrtimer_cancel. */
#ifdef ETAP_HAVE_HRTIMER_START_WAS_ARMED
static void on_hrtimer_start(void *unused, struct hrtimer *timer, enum hrtimer_mode mode,
			     bool was_armed)
{
	if (was_armed)
		etap_object_fire(PUT, TIMER, timer, 0);
	etap_object_fire(TAKE, TIMER, timer, 0);
}

static void on_hrtimer_expiry(void *unused, struct hrtimer *timer, etap_expiry_now_t now)
{
	etap_object_fire(PUT, TIMER, timer, 0);
}

static struct etap_hook hrtimer_expiries = { ETAP_TRACEPOINT(hrtimer_expire_entry,
							     on_hrtimer_expiry) };
#else
static void on_hrtimer_start(void *unused, struct hrtimer *timer, enum hrtimer_mode mode)
{
	etap_object_fire(TAKE, TIMER, timer, 0);
}

static struct etap_hook hrtimer_expiries = { .parts = ETAP_HOOKS(NULL) };
#endif

static struct etap_hook hrtimer_starts = { ETAP_TRACEPOINT(hrtimer_start, on_hrtimer_start) };

static void on_timer_stop(void *unused, struct timer_list *timer)
{
	etap_object_fire(PUT, TIMER, timer, 0);
}

static void on_hrtimer_stop(void *unused, struct hrtimer *timer)
{
	etap_object_fire(PUT, TIMER, timer, 0);
}

/* A timer that has expired by the time that it is started passes neither expiry nor cancel. */
#ifdef ETAP_HAVE_HRTIMER_START_EXPIRED
static struct etap_hook overdue_hrtimers = { ETAP_TRACEPOINT(hrtimer_start_expired,
							     on_hrtimer_stop) };
#else
static struct etap_hook overdue_hrtimers = { .parts = ETAP_HOOKS(NULL) };
#endif

ETAP_DEFINE_ENTRY(on_mutex_unlock)
{
	etap_object_fire(PUT, MUTEX, etap_arg(regs, 0), 0);
}

ETAP_DEFINE_ENTRY(on_up)
{
	etap_object_fire(PUT, SEMAPHORE, etap_arg(regs, 0), 0);
}

ETAP_DEFINE_ENTRY(on_futex_wake)
{
	etap_object_fire(PUT, FUTEX, etap_arg(regs, 0), current->tgid);
}

ETAP_DEFINE_ENTRY(on_eventfd_signal)
{
	etap_object_fire(PUT, EVENT, etap_arg(regs, 0), 0);
}

static int check_timerfd_layout(void)
{
	return IS_ENABLED(CONFIG_TIMERFD) ? etap_check_member("timerfd_ctx", "t", 0) : 0;
}

/* A segment is read as the kern_ipc_perm that it starts with. */
static int check_detached_layouts(void)
{
	return check_timerfd_layout() ?:
					(IS_ENABLED(CONFIG_SYSVIPC) ?
						 etap_check_member("shmid_kernel", "shm_perm", 0) :
						 0);
}

#define POINT(...) (&(struct etap_hook){ ETAP_TRACEPOINT(__VA_ARGS__) })
#define ENTRY(...) (&(struct etap_hook){ ETAP_FUNCTION(__VA_ARGS__) })
/* Of a subsystem that a kernel may be built without. */
#define ENTRY_IF_BUILT(...) (&(struct etap_hook){ ETAP_FUNCTION(__VA_ARGS__), .optional = true })

struct etap_hook etap_attach_source = {
	.prepare = check_timerfd_layout,
	.parts = ETAP_HOOKS(POINT(sched_process_fork, on_fork),
			    ENTRY(on_anonymous_file, "anon_inode_getfd(char *, _, void *)",
				  "anon_inode_getfile(char *, _, void *)",
				  "anon_inode_getfile_fmode(char *, _, void *)"),
			    &etap_attaching_calls),
};

struct etap_hook etap_detach_source = {
	.prepare = check_detached_layouts,
	.parts = ETAP_HOOKS(
		ENTRY(on_thread_end, "do_exit()"),
		ENTRY_IF_BUILT(on_eventfd_release, "eventfd_release(_, file *)"),
		ENTRY_IF_BUILT(on_timerfd_release, "timerfd_release(_, file *)"),
		ENTRY_IF_BUILT(on_mailbox_end, "freeque(ipc_namespace *, kern_ipc_perm *)"),
		ENTRY_IF_BUILT(on_semaphore_end, "freeary(ipc_namespace *, kern_ipc_perm *)"),
		ENTRY_IF_BUILT(on_segment_end, "shm_destroy(ipc_namespace *, shmid_kernel *)"),
		ENTRY_IF_BUILT(on_queue_end, "mqueue_evict_inode(inode *)"), &etap_detaching_calls),
};

struct etap_hook etap_take_source = {
	.parts =
		ETAP_HOOKS(POINT(timer_start, on_timer_start), &hrtimer_starts, &etap_taking_calls),
};

struct etap_hook etap_put_source = {
	.parts = ETAP_HOOKS(
		POINT(timer_cancel, on_timer_stop), POINT(hrtimer_cancel, on_hrtimer_stop),
		&hrtimer_starts, &hrtimer_expiries, &overdue_hrtimers,
		ENTRY(on_mutex_unlock, "mutex_unlock(mutex *)"), ENTRY(on_up, "up(semaphore *)"),
		ENTRY_IF_BUILT(on_futex_wake, "futex_wake(int *)", "futex_wake_op(int *)",
			       "futex_requeue(int *)", "futex_unlock_pi(int *)"),
		ENTRY_IF_BUILT(on_eventfd_signal, "eventfd_signal_mask(eventfd_ctx *)"),
		&etap_putting_calls),
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_OBJECT_ATTACH, .hooks = ETAP_HOOKS(&etap_attach_source) },
	{ .id = ETAP_EV_OBJECT_DETACH, .hooks = ETAP_HOOKS(&etap_detach_source) },
	{ .id = ETAP_EV_OBJECT_TRYTAKE, .hooks = ETAP_HOOKS(&etap_take_source) },
	{ .id = ETAP_EV_OBJECT_TAKE, .hooks = ETAP_HOOKS(&etap_take_source) },
	{ .id = ETAP_EV_OBJECT_PUT, .hooks = ETAP_HOOKS(&etap_put_source) },
};

int etap_object_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
