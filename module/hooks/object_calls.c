// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The sources of object.* that can fail: the object is read at the entry, the outcome at the end. */
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/nospec.h>
#include <linux/posix-timers.h>
#include <linux/sem.h>
#include <linux/uaccess.h>

#include "object.h"

#define MQUEUE_MAGIC 0x19800202

/* What a function gives when it did the thing. */
enum outcome {
	ALWAYS,
	ZERO,
	NONZERO,
	LENGTH, /* a long that is not negative */
	LENGTH_INT,
	NEW_ID, /* the object's id */
	NEW_INODE, /* zero, and the dentry that was carried has its inode */
};

struct call {
	struct etap_return hook;
	/* Fills in object and scope; false if the call does not concern the event. */
	bool (*identify)(struct pt_regs *regs, struct etap_ev_object *object);
	enum etap_object_kind kind;
	enum outcome outcome;
};

#define arg(n) regs_get_kernel_argument(regs, n)

static bool by_address(struct pt_regs *regs, struct etap_ev_object *object)
{
	object->object = arg(0);
	return true;
}

static bool by_user_address(struct pt_regs *regs, struct etap_ev_object *object)
{
	object->scope = current->tgid;
	return by_address(regs, object);
}

static bool by_file(struct pt_regs *regs, struct etap_ev_object *object)
{
	object->object = (unsigned long)((struct file *)arg(0))->private_data;
	return true;
}

static bool by_kiocb(struct pt_regs *regs, struct etap_ev_object *object)
{
	object->object = (unsigned long)((struct kiocb *)arg(0))->ki_filp->private_data;
	return true;
}

static bool by_posix_timer(struct pt_regs *regs, struct etap_ev_object *object)
{
	object->object = (unsigned long)&((struct k_itimer *)arg(0))->it.real.timer;
	return true;
}

static bool by_ipc_id(struct pt_regs *regs, struct etap_ev_object *object)
{
	object->object = (u32)arg(0);
	object->scope = etap_ipc_scope(current->nsproxy->ipc_ns);
	return true;
}

static bool has_operation(struct pt_regs *regs, int sign)
{
	const struct sembuf *operations = (const void *)arg(1);
	unsigned int i;

	for (i = 0; i < (unsigned int)arg(2); i++)
		if (operations[i].sem_op * sign > 0)
			return true;
	return false;
}

static bool by_lowering(struct pt_regs *regs, struct etap_ev_object *object)
{
	return has_operation(regs, -1) && by_ipc_id(regs, object);
}

static bool by_raising(struct pt_regs *regs, struct etap_ev_object *object)
{
	return has_operation(regs, 1) && by_ipc_id(regs, object);
}

/* A reference could not be dropped here, and another thread may be closing the descriptor. */
static bool by_queue_descriptor(struct pt_regs *regs, struct etap_ev_object *object)
{
	const unsigned int fd = arg(0);
	struct super_block *filesystem;
	const struct file *file = NULL;
	struct inode *inode;
	const struct fdtable *table;
	typeof(inode->i_ino) number;
	unsigned long magic;
	bool found;

	rcu_read_lock();
	table = files_fdtable(current->files);
	if (fd < table->max_fds)
		file = rcu_dereference(table->fd[array_index_nospec(fd, table->max_fds)]);
	found = file && !get_kernel_nofault(inode, &file->f_inode) &&
		!get_kernel_nofault(filesystem, &inode->i_sb) &&
		!get_kernel_nofault(magic, &filesystem->s_magic) && magic == MQUEUE_MAGIC &&
		!get_kernel_nofault(number, &inode->i_ino);
	rcu_read_unlock();
	if (found)
		object->object = number;
	return found;
}

static bool enter(const struct etap_return *hook, struct pt_regs *regs, union etap_carried *carried)
{
	const struct call *call = container_of(hook, struct call, hook);

	carried->object = (struct etap_ev_object){ .kind = call->kind };
	if (!call->identify(regs, &carried->object))
		return false;
	if (hook->event == ETAP_EV_OBJECT_TAKE)
		etap_object_report(ETAP_EV_OBJECT_TRYTAKE, &carried->object);
	return true;
}

static bool succeeded(enum outcome outcome, long result, struct etap_ev_object *object)
{
	switch (outcome) {
	case ZERO:
		return !(int)result;
	case NONZERO:
		return (int)result;
	case LENGTH:
		return result >= 0;
	case LENGTH_INT:
		return (int)result >= 0;
	case NEW_ID:
		object->object = (u32)result;
		return (int)result >= 0;
	case NEW_INODE:
		if (!(int)result)
			object->object = d_inode((struct dentry *)object->object)->i_ino;
		return !(int)result;
	default:
		return true;
	}
}

static void leave(const struct etap_return *hook, long result, unsigned long caller,
		  union etap_carried *carried)
{
	if (succeeded(container_of(hook, struct call, hook)->outcome, result, &carried->object))
		etap_object_report(hook->event, &carried->object);
}

#define CALL(step, its_kind, its_identify, its_outcome, ...)                                     \
	{                                                                                        \
		.hook = { { __VA_ARGS__ }, enter, leave, ETAP_EV_OBJECT_##step },                \
		.identify = its_identify, .kind = ETAP_OBJECT_##its_kind, .outcome = its_outcome \
	}

static struct call attaching[] = {
	CALL(ATTACH, MAILBOX, by_ipc_id, NEW_ID, "newque() -> int"),
	CALL(ATTACH, SEMAPHORE, by_ipc_id, NEW_ID, "newary() -> int"),
	CALL(ATTACH, SHARED_MEMORY, by_ipc_id, NEW_ID, "newseg() -> int"),
	CALL(ATTACH, MESSAGE_QUEUE, by_address, NEW_INODE, "mqueue_create_attr(dentry *) -> int"),
	CALL(ATTACH, TIMER, by_posix_timer, ZERO, "common_timer_create(k_itimer *) -> int"),
	CALL(ATTACH, TIMER, by_posix_timer, ZERO, "alarm_timer_create(k_itimer *) -> int"),
	CALL(ATTACH, TIMER, by_posix_timer, ZERO, "posix_cpu_timer_create(k_itimer *) -> int"),
};

static struct call detaching[] = {
	CALL(DETACH, TIMER, by_posix_timer, ZERO, "common_timer_del(k_itimer *) -> int"),
	CALL(DETACH, TIMER, by_posix_timer, ZERO, "posix_cpu_timer_del(k_itimer *) -> int"),
};

/* With lock debugging, the functions that take a subclass stand in for the plain ones. */
static struct call taking[] = {
	CALL(TAKE, MUTEX, by_address, ALWAYS, "mutex_lock(mutex *)", "mutex_lock_nested(mutex *)"),
	CALL(TAKE, MUTEX, by_address, ZERO, "mutex_lock_interruptible(mutex *) -> int",
	     "mutex_lock_interruptible_nested(mutex *) -> int"),
	CALL(TAKE, MUTEX, by_address, ZERO, "mutex_lock_killable(mutex *) -> int",
	     "mutex_lock_killable_nested(mutex *) -> int"),
	CALL(TAKE, MUTEX, by_address, NONZERO, "mutex_trylock(mutex *) -> int",
	     "_mutex_trylock_nest_lock(mutex *) -> int"),
	CALL(TAKE, SEMAPHORE, by_address, ALWAYS, "down(semaphore *)"),
	CALL(TAKE, SEMAPHORE, by_address, ZERO, "down_interruptible(semaphore *) -> int"),
	CALL(TAKE, SEMAPHORE, by_address, ZERO, "down_killable(semaphore *) -> int"),
	CALL(TAKE, SEMAPHORE, by_address, ZERO, "down_timeout(semaphore *) -> int"),
	CALL(TAKE, SEMAPHORE, by_address, ZERO, "down_trylock(semaphore *) -> int"),
	CALL(TAKE, SEMAPHORE, by_lowering, ZERO, "__do_semtimedop(int, sembuf *, int) -> long"),
	CALL(TAKE, FUTEX, by_user_address, ZERO, "futex_wait(int *) -> int"),
	CALL(TAKE, FUTEX, by_user_address, ZERO, "futex_lock_pi(int *) -> int"),
	CALL(TAKE, EVENT, by_kiocb, LENGTH, "eventfd_read(kiocb *) -> long"),
	CALL(TAKE, MAILBOX, by_ipc_id, LENGTH, "do_msgrcv(int) -> long"),
	CALL(TAKE, MESSAGE_QUEUE, by_queue_descriptor, LENGTH_INT,
	     "do_mq_timedreceive(int) -> int"),
};

static struct call putting[] = {
	CALL(PUT, SEMAPHORE, by_raising, ZERO, "__do_semtimedop(int, sembuf *, int) -> long"),
	CALL(PUT, EVENT, by_file, LENGTH, "eventfd_write(file *) -> long"),
	CALL(PUT, MAILBOX, by_ipc_id, ZERO, "do_msgsnd(int) -> long"),
	CALL(PUT, MESSAGE_QUEUE, by_queue_descriptor, ZERO, "do_mq_timedsend(int) -> int"),
};

#define DEFINE_CALLS(calls)                                                                      \
	static int attach_##calls(void)                                                          \
	{                                                                                        \
		return etap_returns_attach(&calls[0].hook, ARRAY_SIZE(calls), sizeof(calls[0])); \
	}                                                                                        \
	static void detach_##calls(void)                                                         \
	{                                                                                        \
		etap_returns_detach(&calls[0].hook, ARRAY_SIZE(calls), sizeof(calls[0]));        \
	}                                                                                        \
	struct etap_hook etap_##calls##_calls = {                                                \
		.parts = ETAP_HOOKS(NULL),                                                       \
		.prepare = attach_##calls,                                                       \
		.finish = detach_##calls,                                                        \
	}

DEFINE_CALLS(attaching);
DEFINE_CALLS(detaching);
DEFINE_CALLS(taking);
DEFINE_CALLS(putting);
