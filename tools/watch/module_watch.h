/* SPDX-License-Identifier: MIT */
/* A watcher's calls to the module's watch. They return 0 or a negative errno. */
#ifndef ETAP_WATCH_MODULE_WATCH_H
#define ETAP_WATCH_MODULE_WATCH_H

#include <etap/control.h>

#include "watch/services.h"

/* A zeroed one has not started. */
struct module_watch {
	int fd;
	struct services *services;
	struct etap_service *seen;
	struct etap_notice *notices;
	uint32_t births;
	uint64_t missed, missed_before; /* in all of its runs; in the earlier ones */
};

int module_watch_start(struct module_watch *watch, const struct etap_control *control,
		       struct services *services);
/* The watch itself ends when its control is closed. */
void module_watch_end(struct module_watch *watch);
/* Brings the services' counts up to date, and gives the module their thresholds. */
int module_watch_update(struct module_watch *watch, uint64_t now);
/* Has the deadlines looked at, and shows each new notice to @take. */
int module_watch_look(struct module_watch *watch,
		      void (*take)(void *context, const struct etap_notice *notice,
				   struct service *service),
		      void *context, uint64_t now);

#endif
