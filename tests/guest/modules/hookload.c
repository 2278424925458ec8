// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Kernel workloads whose counts are known, and a witness at each of the twelve hooks.
 * Write "WORD COUNT" to /proc/hookload to run one; read it for the objects and the witness's log.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include <etap/sethook.h>

#define MALLOC_SIZE 1237
#define LARGE_SIZE 20011
#define POOL_SIZE 328
#define BULK 8
#define HOLD_MS 30
#define MAX_LOG 65536

static DEFINE_MUTEX(known_mutex);
static DEFINE_MUTEX(convoy_mutex);
/* Under emulation a spinlock takes a shortcut that passes no tracepoint. */
static DEFINE_RWLOCK(hot_lock);
static struct semaphore known_semaphore;
static struct timer_list firing_timer, stopped_timer;
static DECLARE_COMPLETION(fired);
static struct kmem_cache *pool;

static struct entry {
	const char *hook;
	u64 object, size;
	u32 kind, scope;
} * entries;
static atomic_t logged, idles, switches_to, switches_from;

static void note(const char *hook, u64 object, u64 size, u32 kind, u32 scope)
{
	const unsigned int at = atomic_fetch_inc(&logged);

	if (at < MAX_LOG)
		entries[at] = (struct entry){ hook, object, size, kind, scope };
}

static bool is_watched(const struct task_struct *task)
{
	return !strcmp(task->comm, "hookwork");
}

#define WITNESS(hook, parameters, ...)            \
	static void on_##hook parameters          \
	{                                         \
		if (is_watched(current))          \
			note(#hook, __VA_ARGS__); \
	}
#define OBJECT_WITNESS(hook) \
	WITNESS(hook, (struct etap_object * object), object->object, 0, object->kind, object->scope)

WITNESS(malloc, (void *ptr, size_t size), (u64)ptr, size, 0, 0)
WITNESS(free, (void *ptr), (u64)ptr, 0, 0, 0)
WITNESS(mp_alloc, (void *ptr), (u64)ptr, 0, 0, 0)
WITNESS(mp_free, (void *ptr), (u64)ptr, 0, 0, 0)
OBJECT_WITNESS(object_attach)
OBJECT_WITNESS(object_detach)
OBJECT_WITNESS(object_trytake)
OBJECT_WITNESS(object_take)
OBJECT_WITNESS(object_put)

static void on_timer_timeout(struct etap_timer *timer)
{
	if (timer->timer == &firing_timer)
		note("timer_timeout", (u64)timer->timer, (u64)timer->function, 0, 0);
}

static void on_thread_idle(void)
{
	if (is_idle_task(current))
		atomic_inc(&idles);
}

static void on_scheduler(struct task_struct *from, struct task_struct *to)
{
	if (!strcmp(from->comm, "hooknap") && from == current)
		atomic_inc(&switches_from);
	if (!strcmp(to->comm, "hooknap"))
		atomic_inc(&switches_to);
}

#define SET(hook) etap_##hook##_sethook(on ? on_##hook : NULL)

static int witness(unsigned int on)
{
	return SET(malloc) | SET(free) | SET(mp_alloc) | SET(mp_free) | SET(object_attach) |
	       SET(object_detach) | SET(object_trytake) | SET(object_take) | SET(object_put) |
	       SET(timer_timeout) | SET(thread_idle) | SET(scheduler);
}

static void known_timer_fires(struct timer_list *timer)
{
	complete(&fired);
}

static void *blocks[2][BULK];
static size_t large_size = LARGE_SIZE; /* a constant would take another way through kmalloc() */

static noinline int use_memory(void)
{
	int i;

	for (i = 0; i < BULK; i++) {
		blocks[0][i] = kmalloc(MALLOC_SIZE, GFP_KERNEL);
		blocks[1][i] = kmem_cache_alloc(pool, GFP_KERNEL | __GFP_NOFAIL);
	}
	for (i = 0; i < BULK; i++) {
		note("gave_malloc", (u64)blocks[0][i], 0, 0, 0);
		note("gave_pool", (u64)blocks[1][i], 0, 0, 0);
		kfree(blocks[0][i]);
		kmem_cache_free(pool, blocks[1][i]);
	}
	kfree(kmalloc(READ_ONCE(large_size), GFP_KERNEL));
	if (!kmem_cache_alloc_bulk(pool, GFP_KERNEL, BULK, blocks[1]))
		return -ENOMEM;
	for (i = 0; i < BULK; i++)
		note("gave_pool", (u64)blocks[1][i], 0, 0, 0);
	kmem_cache_free_bulk(pool, BULK, blocks[1]);
	return 0;
}

/* Each round: the mutex is tried 5 times and taken 4; the semaphore 7 and 5. */
static noinline int use_objects(unsigned int rounds)
{
	int wrong = 0;

	while (rounds--) {
		mutex_lock(&known_mutex);
		wrong |= mutex_trylock(&known_mutex);
		mutex_unlock(&known_mutex);
		wrong |= !mutex_trylock(&known_mutex);
		mutex_unlock(&known_mutex);
		wrong |= mutex_lock_interruptible(&known_mutex);
		mutex_unlock(&known_mutex);
		wrong |= mutex_lock_killable(&known_mutex);
		mutex_unlock(&known_mutex);

		down(&known_semaphore);
		wrong |= !down_trylock(&known_semaphore) || !down_timeout(&known_semaphore, 1);
		up(&known_semaphore);
		wrong |= down_trylock(&known_semaphore);
		up(&known_semaphore);
		wrong |= down_interruptible(&known_semaphore);
		up(&known_semaphore);
		wrong |= down_killable(&known_semaphore);
		up(&known_semaphore);
		wrong |= down_timeout(&known_semaphore, HZ);
		up(&known_semaphore);

		mod_timer(&stopped_timer, jiffies + 3600 * HZ);
		timer_delete_sync(&stopped_timer);
		mod_timer(&firing_timer, jiffies + 1);
		wait_for_completion(&fired);
	}
	return wrong ? -EIO : use_memory();
}

static DECLARE_COMPLETION(held);

/* It lets go only after the writer has begun to sleep on the mutex. */
static noinline int convoy_holder(void *waiter)
{
	mutex_lock(&convoy_mutex);
	complete(&held);
	do
		msleep(HOLD_MS);
	while (READ_ONCE(((struct task_struct *)waiter)->__state) != TASK_KILLABLE);
	msleep(HOLD_MS);
	mutex_unlock(&convoy_mutex);
	return 0;
}

static noinline int convoy_waiter(unsigned int rounds)
{
	while (rounds--) {
		struct task_struct *holder = kthread_create(convoy_holder, current, "hookholder");

		if (IS_ERR(holder))
			return PTR_ERR(holder);
		get_task_struct(holder);
		wake_up_process(holder);
		wait_for_completion(&held);
		if (mutex_lock_killable(&convoy_mutex))
			return -EINTR;
		mutex_unlock(&convoy_mutex);
		kthread_stop(holder);
		put_task_struct(holder);
	}
	return 0;
}

static noinline int flood(unsigned int count)
{
	while (count--) {
		mutex_lock(&known_mutex);
		kmem_cache_free(pool, kmem_cache_alloc(pool, GFP_KERNEL | __GFP_NOFAIL));
		mutex_unlock(&known_mutex);
		cond_resched();
	}
	return 0;
}

static noinline int spin(unsigned int count)
{
	while (count--) {
		write_lock(&hot_lock);
		udelay(20);
		write_unlock(&hot_lock);
		cond_resched();
	}
	return 0;
}

static noinline int many_mutexes(unsigned int count)
{
	struct mutex *mutexes = vzalloc(array_size(count, sizeof(*mutexes)));

	while (mutexes && count--) {
		mutex_init(&mutexes[count]);
		mutex_lock(&mutexes[count]);
		mutex_unlock(&mutexes[count]);
		if (count && count % 1000 == 0)
			msleep(20);
	}
	vfree(mutexes);
	return mutexes ? 0 : -ENOMEM;
}

/* Two hooks take turns while they are running; the one that was replaced must stay silent. */
static atomic_t stray, swapped_hits;
static int retired = -1;

static void swap_hit(int which)
{
	atomic_inc(&swapped_hits);
	udelay(5);
	if (READ_ONCE(retired) == which)
		atomic_inc(&stray);
}

static void first_hook(void *block)
{
	swap_hit(0);
}

static void second_hook(void *block)
{
	swap_hit(1);
}

static int swap_hooks(unsigned int count)
{
	int error = 0;

	while (count-- && !error) {
		WRITE_ONCE(retired, -1);
		error = etap_mp_free_sethook(count % 2 ? second_hook : first_hook);
		WRITE_ONCE(retired, !(count % 2));
		msleep(2);
	}
	return error;
}

static const struct {
	const char *word;
	int (*run)(unsigned int count);
} workloads[] = {
	{ "witness", witness }, { "objects", use_objects }, { "convoy", convoy_waiter },
	{ "flood", flood },	{ "spin", spin },	    { "many", many_mutexes },
	{ "swap", swap_hooks },
};

static ssize_t run(struct file *file, const char __user *buffer, size_t size, loff_t *offset)
{
	char line[32] = "", word[32];
	unsigned int count, i;

	if (size >= sizeof(line) || copy_from_user(line, buffer, size) ||
	    sscanf(line, "%s %u", word, &count) != 2)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!strcmp(word, workloads[i].word))
			return workloads[i].run(count) ?: size;
	return -EINVAL;
}

#define SHOW(name, value) seq_printf(file, "is %s %llu\n", name, (u64)(value))

static int show(struct seq_file *file, void *unused)
{
	const struct entry *entry;

	SHOW("mutex", &known_mutex);
	SHOW("convoy", &convoy_mutex);
	SHOW("semaphore", &known_semaphore);
	SHOW("firing", &firing_timer);
	SHOW("stopped", &stopped_timer);
	SHOW("function", known_timer_fires);
	SHOW("idles", atomic_read(&idles));
	SHOW("switches_from", atomic_read(&switches_from));
	SHOW("switches_to", atomic_read(&switches_to));
	SHOW("stray", atomic_read(&stray));
	SHOW("swapped_hits", atomic_read(&swapped_hits));
	SHOW("logged", atomic_read(&logged));
	for (entry = entries; entry < entries + MAX_LOG && entry->hook; entry++)
		seq_printf(file, "%s %llu %llu %u %u\n", entry->hook, entry->object, entry->size,
			   entry->kind, entry->scope);
	return 0;
}

static int open(struct inode *inode, struct file *file)
{
	return single_open_size(file, show, NULL, 1 << 20);
}

static const struct proc_ops operations = {
	.proc_open = open,
	.proc_read = seq_read,
	.proc_write = run,
	.proc_release = single_release,
};

/* A cache with a constructor keeps its own name. */
static void construct(void *object)
{
}

static int __init start(void)
{
	sema_init(&known_semaphore, 1);
	timer_setup(&firing_timer, known_timer_fires, 0);
	timer_setup(&stopped_timer, known_timer_fires, 0);
	entries = vzalloc(MAX_LOG * sizeof(*entries));
	pool = kmem_cache_create("hookload_pool", POOL_SIZE, 0, 0, construct);
	if (entries && pool && proc_create("hookload", 0600, NULL, &operations))
		return 0;
	kmem_cache_destroy(pool);
	vfree(entries);
	return -ENOMEM;
}

/* The hook that "swap" set stays, for ETAP to remove. */
static void __exit stop(void)
{
	remove_proc_entry("hookload", NULL);
	if (retired < 0)
		witness(0);
	timer_delete_sync(&firing_timer);
	kmem_cache_destroy(pool);
	vfree(entries);
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Workloads and witnesses for the tests of ETAP's hooks");
MODULE_LICENSE("Dual MIT/GPL");
