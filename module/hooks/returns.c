// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Return hooks, made of kretprobes. */
#include <linux/slab.h>

#include "failure.h"
#include "parts.h"
#include "returns.h"

/* How many threads may be inside one function, mostly asleep. The kernel's default is a few. */
#define CALLS_IN_FLIGHT 4096
#define DETACH_BATCH 32

static struct etap_return *at(struct etap_return *first, size_t index, size_t stride)
{
	return (void *)first + index * stride;
}

static void count_missed(struct etap_return *self)
{
	const int missed = READ_ONCE(self->probe.nmissed) + READ_ONCE(self->probe.kp.nmissed);
	int counted = atomic_read(&self->counted);

	if (unlikely(missed - counted > 0) && atomic_try_cmpxchg(&self->counted, &counted, missed))
		etap_missed(self->event, missed - counted);
}

/* NULL once the probe is being removed. */
static struct etap_return *return_of(struct kretprobe_instance *call)
{
	struct kretprobe *probe = get_kretprobe(call);

	return probe ? container_of(probe, struct etap_return, probe) : NULL;
}

static int on_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct etap_return *self = return_of(call);

	return !(self && self->enter(self, regs, (void *)call->data));
}

static int on_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct etap_return *self = return_of(call);

	if (self) {
		self->leave(self, regs_return_value(regs), get_kretprobe_retaddr(call),
			    (void *)call->data);
		count_missed(self);
	}
	return 0;
}

static int attach(struct etap_return *self)
{
	int error = -ENOENT;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(self->functions) && self->functions[i] && error == -ENOENT;
	     i++) {
		etap_prototype_name(self->functions[i], self->name);
		self->probe = (struct kretprobe){
			.kp.symbol_name = self->name,
			.kp.flags = KPROBE_FLAG_DISABLED,
			.entry_handler = on_entry,
			.handler = on_return,
			.data_size = sizeof(union etap_carried),
			.maxactive = CALLS_IN_FLIGHT,
		};
		atomic_set(&self->counted, 0);
		error = register_kretprobe(&self->probe);
	}
	self->attached = !error;
	/* Only a function that exists is checked, and no callback may run before that. */
	if (!error)
		return etap_check_prototype(self->functions[i - 1]) ?:
								      enable_kretprobe(&self->probe);
	if (error == -ENOMEM)
		return error;
	if (error != -ENOENT)
		return etap_failure("the return of %s() cannot be hooked: error %d", self->name,
				    error);
	etap_failure("this kernel has no %s(), so its calls are not seen", self->name);
	return 0;
}

int etap_returns_attach(struct etap_return *first, size_t count, size_t stride)
{
	int error = 0;
	size_t i;

	for (i = 0; i < count && !error; i++)
		error = attach(at(first, i, stride));
	if (error)
		etap_returns_detach(first, count, stride);
	return error;
}

void etap_returns_detach(struct etap_return *first, size_t count, size_t stride)
{
	struct kretprobe *batch[DETACH_BATCH];
	size_t i, used = 0;

	/* A batch shares one wait for its handlers. */
	for (i = 0; i < count; i++) {
		struct etap_return *self = at(first, i, stride);

		if (self->attached)
			batch[used++] = &self->probe;
		self->attached = false;
		if (used == DETACH_BATCH || i == count - 1) {
			unregister_kretprobes(batch, used);
			used = 0;
		}
	}
}
