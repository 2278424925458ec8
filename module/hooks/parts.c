// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Starts and stops the kernel events beyond the core ones. */
#include "hooks.h"
#include "parts.h"
#include "points.h"
#include "texts.h"

static int (*const starters[])(void) = {
	etap_idle_init,	       etap_irq_init,	 etap_timer_init,   etap_block_init,
	etap_fault_init,       etap_memory_init, etap_lock_init,    etap_held_init,
	etap_futex_init,       etap_object_init, etap_syscall_init, etap_points_init,
	etap_irq_summary_init, etap_work_init,
};

int etap_kernel_events_init(void)
{
	int error = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(starters) && !error; i++)
		error = starters[i]();
	if (error)
		etap_syscall_exit();
	return error;
}

void etap_kernel_events_exit(void)
{
	etap_points_exit();
	etap_syscall_exit();
	etap_texts_exit();
	etap_totals_exit();
}
