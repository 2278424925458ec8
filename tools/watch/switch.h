/* SPDX-License-Identifier: MIT */
/* The module's off switch, and why a watcher cannot attach. */
#ifndef ETAP_WATCH_SWITCH_H
#define ETAP_WATCH_SWITCH_H

#include <stddef.h>

#define MODULE_SWITCH "/sys/module/etap/parameters/off"

enum module_switch {
	MODULE_ABSENT,
	MODULE_ON,
	MODULE_OFF,
};

enum module_switch module_switch_state(void);
/* Returns 0 if the module can be used, -ESHUTDOWN if it is off, or as etap_control_open() does. */
int module_check(void);
/* The cause and the remedy, for an error of watcher_attach() or watcher_work(). */
void watch_explain_error(char *text, size_t size, int error);

#endif
