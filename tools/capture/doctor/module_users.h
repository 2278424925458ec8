/* SPDX-License-Identifier: MIT */
/* Finds the processes that keep the module from unloading. */
#ifndef ETAP_CAPTURE_DOCTOR_MODULE_USERS_H
#define ETAP_CAPTURE_DOCTOR_MODULE_USERS_H

#include <stdbool.h>
#include <stddef.h>

struct module_user {
	int pid;
	char comm[64];
	bool watches; /* it uses the control device, and does not only probe */
};

struct module_users {
	struct module_user *users; /* by pid, without the caller; free() it */
	size_t count;
	size_t hidden; /* processes that the caller has no right to inspect */
};

void module_users_find(struct module_users *found);
/* Also finds those that trace with BPF in place of the module, and tells them to end that. */
void module_users_switch_off(struct module_users *found);

#endif
