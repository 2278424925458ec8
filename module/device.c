// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/etap: where any process writes its own probes. A descriptor of it holds no state. */
#include "device.h"

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "call.h"
#include "define.h"
#include "ipc/ipc.h"
#include "ring.h"
#include "stage.h"
#include "table.h"

static long probe_ioctl(struct file *file, void *arg)
{
	const struct etap_ioc_probe *call = arg;
	const u32 size = call->payload_size;
	const u16 event = call->event;
	u64 small[40];
	void *payload;
	long error = 0;

	if (event != call->event || size > ETAP_MAX_PAYLOAD ||
	    !etap_batch_fits(event, DIV_ROUND_UP(size, 8)))
		return -EINVAL;
	if (!READ_ONCE(etap_app_status[event]))
		return -ENODATA;
	payload = size <= sizeof(small) ? small : kmalloc(size, GFP_KERNEL);
	if (!payload) {
		etap_drop(1);
		return -ENOMEM;
	}
	if (copy_from_user(payload, u64_to_user_ptr(call->payload), size))
		error = -EFAULT;
	else
		etap_emit(event, payload, size);
	if (payload != small)
		kfree(payload);
	return error;
}

static const struct etap_call calls[] = {
	{ ETAP_IOC_PROBE, sizeof(struct etap_ioc_probe), 0, false, probe_ioctl },
	{ ETAP_IOC_DEFINE, sizeof(struct etap_ioc_define), 0, true, etap_define_ioctl },
	{ ETAP_IOC_STAGE_OPEN, sizeof(struct etap_ioc_stage_open), 0, true, etap_stage_open_ioctl },
	{ ETAP_IOC_VOUCHER, sizeof(struct etap_ioc_voucher),
	  ETAP_VOUCHER_ADOPT | ETAP_VOUCHER_REFUSE | ETAP_VOUCHER_ACCEPT, true,
	  etap_voucher_ioctl },
	{ ETAP_IOC_VOUCHER_CREATE, sizeof(struct etap_ioc_voucher_create),
	  ETAP_VOUCHER_TRACEPARENT | ETAP_VOUCHER_LASTING, true, etap_voucher_create_ioctl },
	{ ETAP_IOC_LABEL, sizeof(struct etap_ioc_label), 0, false, etap_label_ioctl },
};

static long device_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	if (command == ETAP_IOC_STAGE_RESET)
		return arg && arg <= U32_MAX ? etap_stage_reset(arg) : -ESRCH;
	return etap_call_dispatch(calls, ARRAY_SIZE(calls), file, command, arg);
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma->vm_pgoff == ETAP_MAP_STAGE >> PAGE_SHIFT)
		return etap_stage_mmap(vma);
	return etap_map_read_only(vma, etap_app_status, ETAP_STATUS_MAP_SIZE,
				  (u64)vma->vm_pgoff << PAGE_SHIFT);
}

/* This is how msync() on a staging page arrives. */
static int device_fsync(struct file *file, loff_t start, loff_t end, int datasync)
{
	etap_stage_reset(0);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.fsync = device_fsync,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "etap",
	.fops = &operations,
	.mode = 0666,
};

int etap_device_init(void)
{
	return misc_register(&device);
}

void etap_device_exit(void)
{
	misc_deregister(&device);
}
