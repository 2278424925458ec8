// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Leaks known amounts, or holds or waits for a mutex, by the letter written to /proc/planted. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define BLOCKS 3
#define OBJECTS 5
#define WAITERS 2

static DEFINE_MUTEX(planted_mutex);
static atomic_t held, arrived;
static struct kmem_cache *cache;
static void *blocks[BLOCKS], *objects[OBJECTS];

static noinline void planted_leak(void)
{
	void *passing = kmalloc(3000, GFP_KERNEL);

	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = kmalloc(1001, GFP_KERNEL);
	for (int i = 0; i < OBJECTS; i++)
		objects[i] = kmem_cache_alloc(cache, GFP_KERNEL);
	kfree(passing);
	barrier();
}

static noinline void planted_hold(void)
{
	mutex_lock(&planted_mutex);
	atomic_set(&held, 1);
	while (atomic_read(&arrived) < WAITERS && !msleep_interruptible(10))
		;
	msleep(1000);
	mutex_unlock(&planted_mutex);
	barrier();
}

static noinline void planted_wait(void)
{
	while (!atomic_read(&held) && !msleep_interruptible(10))
		;
	atomic_inc(&arrived);
	mutex_lock(&planted_mutex);
	mutex_unlock(&planted_mutex);
	barrier();
}

static ssize_t on_write(struct file *file, const char __user *text, size_t size, loff_t *at)
{
	char letter;

	if (get_user(letter, text))
		return -EFAULT;
	if (letter == 'l' && !blocks[0])
		planted_leak();
	else if (letter == 'h')
		planted_hold();
	else if (letter == 'w')
		planted_wait();
	return size;
}

/* A cache with a constructor is never merged with others. */
static void construct(void *object)
{
}

static int __init start(void)
{
	static const struct proc_ops operations = { .proc_write = on_write };

	cache = kmem_cache_create("planted_cache", 200, 0, 0, construct);
	if (cache && proc_create("planted", 0200, NULL, &operations))
		return 0;
	kmem_cache_destroy(cache);
	return -ENOMEM;
}

static void __exit stop(void)
{
	remove_proc_entry("planted", NULL);
	for (int i = 0; i < BLOCKS; i++)
		kfree(blocks[i]);
	for (int i = 0; i < OBJECTS && objects[i]; i++)
		kmem_cache_free(cache, objects[i]);
	kmem_cache_destroy(cache);
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("A leak and a convoy for the tests of etap leaks and etap locks");
MODULE_LICENSE("Dual MIT/GPL");
