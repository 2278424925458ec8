/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The twelve points where code of others runs: a module's hook, and BPF programs. */
#ifndef ETAP_HOOKS_POINTS_H
#define ETAP_HOOKS_POINTS_H

#include <linux/bits.h>
#include <linux/compiler.h>

#include <etap/sethook.h>

enum etap_point {
	ETAP_POINT_THREAD_IDLE,
	ETAP_POINT_SCHEDULER,
	ETAP_POINT_MALLOC,
	ETAP_POINT_FREE,
	ETAP_POINT_MP_ALLOC,
	ETAP_POINT_MP_FREE,
	ETAP_POINT_OBJECT_ATTACH,
	ETAP_POINT_OBJECT_DETACH,
	ETAP_POINT_OBJECT_TRYTAKE,
	ETAP_POINT_OBJECT_TAKE,
	ETAP_POINT_OBJECT_PUT,
	ETAP_POINT_TIMER_TIMEOUT,
	ETAP_POINTS
};

/* A bit for each point that has a hook or a program. */
extern u32 etap_points_live;

static __always_inline bool etap_point_live(enum etap_point point)
{
	return unlikely(READ_ONCE(etap_points_live) & BIT(point));
}

/* With preemption off. They give false if a program's verdict is to drop the hit. */
bool etap_point_idle(void);
void etap_point_switch(struct task_struct *from, struct task_struct *to);
bool etap_point_memory(enum etap_point point, const void *ptr, size_t size, unsigned long site,
		       const char *pool);
bool etap_point_object(enum etap_point point, const struct etap_ev_object *object);
bool etap_point_timer(void *timer, void *function, bool high_resolution);

/* For sethook.c. A hook is called under RCU, with the type that its setter has. */
extern void *etap_point_hooks[ETAP_POINTS];
bool etap_point_has_programs(enum etap_point point);

struct file;
/* Attaches and detaches the points' sources as their users now need them. It takes etap_lock. */
int etap_points_update(void);
long etap_start_points_ioctl(struct file *file, void *arg);
int etap_points_init(void);
void etap_points_exit(void);

#endif
