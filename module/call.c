// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Brings an ioctl's argument in and out, and maps memory read-only. */
#include "call.h"

#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include <etap/ioctl.h>

#include "compat/mm.h"

DEFINE_MUTEX(etap_lock);

static long run(const struct etap_call *call, struct file *file, void __user *arg)
{
	u64 copy[ETAP_CALL_MAX_SIZE / sizeof(u64)];
	struct etap_ioc_header *header = (void *)copy;
	long result;
	u32 size;

	if (WARN_ON_ONCE(call->size > sizeof(copy)))
		return -ENOTTY;
	if (get_user(size, (const u32 __user *)arg))
		return -EFAULT;
	if (size < sizeof(*header))
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	result = copy_struct_from_user(copy, call->size, arg, size);
	if (result)
		return result;
	if (header->flags & ~call->flags)
		return -EINVAL;
	header->size = size;
	result = call->handler(file, copy);
	if (call->replies && copy_to_user(arg, copy, min(size, call->size)))
		return -EFAULT;
	return result;
}

long etap_call_dispatch(const struct etap_call *calls, size_t count, struct file *file,
			unsigned int command, unsigned long arg)
{
	for (; count--; calls++)
		if (calls->command == command)
			return run(calls, file, (void __user *)arg);
	return -ENOTTY;
}

int etap_make_read_only(struct vm_area_struct *vma, size_t size, u64 offset)
{
	const unsigned long length = vma->vm_end - vma->vm_start;

	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	if (offset > PAGE_ALIGN(size) || length > PAGE_ALIGN(size) - offset)
		return -EINVAL;
	vm_flags_clear(vma, VM_MAYWRITE);
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

int etap_map_read_only(struct vm_area_struct *vma, void *memory, size_t size, u64 offset)
{
	const unsigned long length = vma->vm_end - vma->vm_start;
	int error = etap_make_read_only(vma, size, offset);
	unsigned long done;

	for (done = 0; !error && done < length; done += PAGE_SIZE) {
		error = vm_insert_page(vma, vma->vm_start + done,
				       vmalloc_to_page(memory + offset + done));
		cond_resched();
	}
	return error;
}
