// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/etap-ctl: turns events on and maps the buffers. The right to open it is the only check. */
#include "control.h"

#include <linux/kallsyms.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include <etap/version.h>

#include "buffer.h"
#include "call.h"
#include "clock.h"
#include "define.h"
#include "device.h"
#include "hook.h"
#include "ipc/ipc.h"
#include "hooks/points.h"
#include "hooks/sleep.h"
#include "off.h"
#include "stage.h"
#include "table.h"
#include "totals.h"
#include "thread.h"
#include "tick.h"
#include "watch/watch.h"

static atomic64_t module_changes;

static long info_ioctl(struct file *file, void *arg)
{
	const struct etap_client *client = file->private_data;
	struct etap_ioc_info *info = arg;

	*info = (struct etap_ioc_info){
		.size = info->size,
		.layout = ETAP_LAYOUT_VERSION,
		.clock = READ_ONCE(etap_clock),
		.refused_definitions = etap_definitions_refused(),
		.threads = etap_threads_count(),
		.holders = etap_pins_review(),
		.cb_width = etap_totals_width(),
		.hooks = etap_hooks_attached(),
		.version = ETAP_RELEASE,
	};
	etap_stages_flush();
	etap_table_info(info);
	etap_buffers_info(info);
	etap_stages_info(info);
	etap_names_info(&client->names, info);
	return 0;
}

static long trace_event_ioctl(struct file *file, void *arg)
{
	struct etap_client *client = file->private_data;

	return etap_subscribe(&client->subscriptions, arg);
}

static long flush_ioctl(struct file *file, void *arg)
{
	struct etap_client *client = file->private_data;
	struct etap_ioc_flush *call = arg;

	if (client->times_off != etap_times_off())
		call->flags |= ETAP_FLUSH_SWITCHED_OFF;
	WRITE_ONCE(client->fills_seen, atomic_read(&etap_fills));
	etap_flush(call);
	call->module_changes = atomic64_read(&module_changes);
	return 0;
}

static long pin_ioctl(struct file *file, void *arg)
{
	struct etap_client *client = file->private_data;

	return etap_pin_set(&client->pin, arg, READ_ONCE(client->subscriptions.status));
}

static long resize_ioctl(struct file *file, void *arg)
{
	struct etap_client *client = file->private_data;
	const struct etap_ioc_resize *call = arg;

	if (!(call->flags & ETAP_RESIZE_OWNED))
		return etap_buffers_resize(call->bytes, call->flags & ETAP_RESIZE_CLEAR);
	if (call->flags & ETAP_RESIZE_CLEAR)
		return -EINVAL;
	return etap_buffers_claim(&client->size, call->bytes, !etap_pin_has_company(&client->pin));
}

static long names_ioctl(struct file *file, void *arg)
{
	struct etap_client *client = file->private_data;

	return etap_names_read(&client->names, arg);
}

/* The kernel writes "name+0x0/0x40 [module]", or just the number if it knows no name. */
static long symbol_ioctl(struct file *file, void *arg)
{
	char *text = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	struct etap_ioc_symbol *call = arg;
	const char *offset, *size;

	if (!text)
		return -ENOMEM;
	sprint_symbol(text, call->address);
	offset = strchr(text, '+');
	size = offset ? strchr(offset, '/') : NULL;
	memset(call->name, 0, sizeof(call->name));
	if (size)
		snprintf(call->name, sizeof(call->name), "%.*s%s",
			 (int)((str_has_prefix(offset, "+0x0/") ? offset : size) - text), text,
			 strchrnul(size, ' '));
	kfree(text);
	return size ? 0 : -ENOENT;
}

static long totals_clear_ioctl(struct file *file, void *arg)
{
	const struct etap_client *client = file->private_data;

	return etap_subscriptions_clear_totals(&client->subscriptions);
}

static const struct etap_call calls[] = {
	{ ETAP_IOC_WATCH_LOOK, sizeof(struct etap_ioc_watch_look), 0, true, etap_watch_look_ioctl },
	{ ETAP_IOC_FLUSH, sizeof(struct etap_ioc_flush), 0, true, flush_ioctl },
	{ ETAP_IOC_HOLD, sizeof(struct etap_ioc_hold), 0, false, pin_ioctl },
	{ ETAP_IOC_NAMES, sizeof(struct etap_ioc_names), ETAP_NAMES_REWIND, true, names_ioctl },
	{ ETAP_IOC_CLOCK_PAIRS, sizeof(struct etap_ioc_clock_pairs), 0, true,
	  etap_clock_pairs_ioctl },
	{ ETAP_IOC_SYMBOL, sizeof(struct etap_ioc_symbol), 0, true, symbol_ioctl },
	{ ETAP_IOC_GET_INFO, sizeof(struct etap_ioc_info), 0, true, info_ioctl },
	{ ETAP_IOC_TRACE_THREAD, sizeof(struct etap_ioc_trace_thread), ETAP_TRACE_THREAD_ON, false,
	  etap_trace_thread_ioctl },
	{ ETAP_IOC_TRACE_EVENT, sizeof(struct etap_ioc_trace_event),
	  ETAP_TRACE_EVENT_ON | ETAP_TRACE_EVENT_OWNED | ETAP_TRACE_EVENT_ALL_THREADS, true,
	  trace_event_ioctl },
	{ ETAP_IOC_RESIZE, sizeof(struct etap_ioc_resize), ETAP_RESIZE_CLEAR | ETAP_RESIZE_OWNED,
	  false, resize_ioctl },
	{ ETAP_IOC_IPC_INFO, sizeof(struct etap_ioc_ipc_info), 0, true, etap_ipc_info_ioctl },
	{ ETAP_IOC_IPC_PAYLOAD, sizeof(struct etap_ioc_ipc_payload), 0, false, etap_payload_ioctl },
	{ ETAP_IOC_TOTALS_CLEAR, sizeof(struct etap_ioc_header), 0, false, totals_clear_ioctl },
	{ ETAP_IOC_START_POINTS, sizeof(struct etap_ioc_header), 0, false,
	  etap_start_points_ioctl },
	{ ETAP_IOC_WATCH, sizeof(struct etap_ioc_watch), 0, false, etap_watch_ioctl },
	{ ETAP_IOC_WATCH_LIMIT, sizeof(struct etap_ioc_watch_limit), 0, false,
	  etap_watch_limit_ioctl },
	{ ETAP_IOC_WATCH_SERVICES, sizeof(struct etap_ioc_watch_services), 0, true,
	  etap_watch_services_ioctl },
	{ ETAP_IOC_SLEEPERS, sizeof(struct etap_ioc_header), 0, false, etap_sleepers_ioctl },
};

static long control_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	return etap_call_dispatch(calls, ARRAY_SIZE(calls), file, command, arg);
}

static int control_mmap(struct file *file, struct vm_area_struct *vma)
{
	const u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	struct etap_client *client = file->private_data;

	if (offset >= ETAP_MAP_RING(0)) {
		etap_pin_join(&client->pin);
		return etap_buffers_mmap(vma, upper_32_bits(offset) - 1, lower_32_bits(offset));
	}
	if (offset >= ETAP_MAP_TOTALS)
		return etap_totals_mmap(vma, offset - ETAP_MAP_TOTALS);
	return etap_table_mmap(vma, offset);
}

static __poll_t control_poll(struct file *file, poll_table *wait)
{
	const struct etap_client *client = file->private_data;

	poll_wait(file, &etap_fill_wait, wait);
	smp_mb(); /* Pairs with the barrier between a writer's count and its look at the queue. */
	return READ_ONCE(client->fills_seen) != atomic_read(&etap_fills) ? EPOLLIN | EPOLLRDNORM :
									   0;
}

static int control_open(struct inode *inode, struct file *file)
{
	struct etap_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return -ENOMEM;
	etap_name_reader_init(&client->names);
	client->fills_seen = atomic_read(&etap_fills);
	client->times_off = etap_times_off();
	file->private_data = client;
	return nonseekable_open(inode, file);
}

/* Runs once the descriptor, its copies and its mappings are all gone. */
static int control_release(struct inode *inode, struct file *file)
{
	struct etap_client *client = file->private_data;

	etap_pin_end(&client->pin);
	etap_name_reader_end(&client->names);
	etap_watch_release(file);
	etap_subscriptions_end(&client->subscriptions);
	etap_payload_release(file);
	if (client->size.blocks)
		etap_buffers_claim(&client->size, 0, false);
	kfree(client);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = control_open,
	.release = control_release,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = control_mmap,
	.poll = control_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "etap-ctl",
	.fops = &operations,
	.mode = 0660,
};

static int on_module_change(struct notifier_block *block, unsigned long state, void *module)
{
	atomic64_inc(&module_changes);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = on_module_change };

int etap_control_init(void)
{
	int error = register_module_notifier(&module_notifier);

	if (error)
		return error;
	error = misc_register(&device);
	if (error)
		unregister_module_notifier(&module_notifier);
	return error;
}

void etap_control_exit(void)
{
	misc_deregister(&device);
	unregister_module_notifier(&module_notifier);
}
