// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Maps a staging page into its thread's process. A forked child inherits the address but not the
 * page: it faults in a blank one, which sends its first probe down the slow path.
 */
#include <linux/mman.h>

#include "compat/mm.h"
#include "stage.h"
#include "thread.h"

#define MAP_SIZE PAGE_ALIGN(ETAP_STAGE_SIZE)

static vm_fault_t on_fault(struct vm_fault *fault)
{
	const struct etap_staging *stage = fault->vma->vm_private_data;
	const unsigned long offset = (fault->pgoff << PAGE_SHIFT) - ETAP_MAP_STAGE;

	if (offset >= MAP_SIZE)
		return VM_FAULT_SIGBUS;
	if (!stage) {
		fault->page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		return fault->page ? 0 : VM_FAULT_OOM;
	}
	fault->page = virt_to_page((void *)stage->page + offset);
	get_page(fault->page);
	return 0;
}

/* Called for fork() and mremap(). */
static void on_copy(struct vm_area_struct *vma)
{
	struct etap_staging *stage = vma->vm_private_data;

	if (stage && stage->mm == vma->vm_mm)
		atomic_inc(&stage->mappings);
	else
		vma->vm_private_data = NULL;
}

static void on_unmap(struct vm_area_struct *vma)
{
	struct etap_staging *stage = vma->vm_private_data;

	if (stage && atomic_dec_and_test(&stage->mappings))
		etap_stage_put(stage);
}

static int refuse_split(struct vm_area_struct *vma, unsigned long address)
{
	return -EINVAL;
}

static const struct vm_operations_struct stage_operations = {
	.open = on_copy,
	.close = on_unmap,
	.may_split = refuse_split,
	.fault = on_fault,
};

int etap_stage_mmap(struct vm_area_struct *vma)
{
	struct etap_staging *stage = NULL;
	struct etap_thread *thread;

	rcu_read_lock();
	thread = etap_thread_find(current);
	if (thread)
		swap(stage, thread->opening);
	rcu_read_unlock();
	if (!stage)
		return -EINVAL;

	refcount_inc(&stage->refs);
	atomic_set(&stage->mappings, 1);
	vma->vm_private_data = stage;
	vma->vm_ops = &stage_operations;
	vm_flags_set(vma, VM_DONTEXPAND | VM_WIPEONFORK);
	return 0;
}

static long map_new_stage(struct file *file, struct etap_thread *thread, u64 *address)
{
	struct etap_staging *stage = etap_stage_create(thread);
	unsigned long result;

	if (IS_ERR(stage))
		return PTR_ERR(stage);
	thread->opening = stage;
	result = vm_mmap(file, 0, MAP_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, ETAP_MAP_STAGE);
	thread->opening = NULL;
	/* Kernels differ in whether a mapping that fails late is closed. */
	if (IS_ERR_VALUE(result) && atomic_xchg(&stage->mappings, 0))
		etap_stage_put(stage);
	etap_stage_put(stage);
	if (IS_ERR_VALUE(result))
		return result;
	*address = result;
	return 0;
}

long etap_stage_open_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_stage_open *call = arg;
	struct etap_thread *thread;
	long error;

	if (call->reserved)
		return -EINVAL;
	if (call->layout != ETAP_LAYOUT_VERSION)
		return -EPROTO;
	/* The child would leave the page's address in its parent's thread-local storage. */
	if (current->vfork_done)
		return -EAGAIN;
	thread = etap_thread_pin_current(ETAP_PIN_CALL);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	error = thread->shares_tls ? -EAGAIN : map_new_stage(file, thread, &call->address);
	etap_thread_unpin(thread, ETAP_PIN_CALL);
	return error;
}
