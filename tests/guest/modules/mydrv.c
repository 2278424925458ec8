// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A driver with tracepoints of its own, which knows nothing of ETAP. Write "WORD N" to /proc/mydrv:
 *	io N: N calls, of which the third sleeps	jobs N: N at once, which a worker completes
 *	ticks N: N hits and nothing else
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define CREATE_TRACE_POINTS
#include "mydrv_trace.h"

#define SLOW_MS 300

static int jobs;

static void mydrv_complete_jobs(struct work_struct *work)
{
	msleep(SLOW_MS);
	for (int id = 0; id < jobs; id++)
		trace_mydrv_job_complete(id, 0);
}

static DECLARE_WORK(completion, mydrv_complete_jobs);

static ssize_t mydrv_write(struct file *file, const char __user *text, size_t size, loff_t *at)
{
	char line[32] = "", word[8];
	int count;

	if (size >= sizeof(line) || copy_from_user(line, text, size) ||
	    sscanf(line, "%7s %d", word, &count) != 2)
		return -EINVAL;
	for (int id = 0; id < count; id++) {
		if (!strcmp(word, "ticks")) {
			trace_mydrv_tick(id, 0);
			cond_resched();
		} else if (!strcmp(word, "jobs")) {
			trace_mydrv_job_submit(id, -1);
		} else {
			trace_mydrv_io_begin(id, "disk \033[2J", mydrv_write);
			if (id == 2)
				msleep(SLOW_MS);
			trace_mydrv_io_end(id, -id);
		}
	}
	if (!strcmp(word, "jobs")) {
		jobs = count;
		schedule_work(&completion);
		flush_work(&completion);
	}
	return size;
}

static const struct proc_ops operations = { .proc_write = mydrv_write };

static int __init mydrv_init(void)
{
	return proc_create("mydrv", 0200, NULL, &operations) ? 0 : -ENOMEM;
}

static void __exit mydrv_exit(void)
{
	remove_proc_entry("mydrv", NULL);
}

module_init(mydrv_init);
module_exit(mydrv_exit);
MODULE_DESCRIPTION("A test driver with tracepoints");
MODULE_LICENSE("Dual MIT/GPL");
