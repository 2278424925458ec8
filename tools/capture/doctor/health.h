/* SPDX-License-Identifier: MIT */
/* Tries each part of ETAP on this machine, with the caller's rights. */
#ifndef ETAP_CAPTURE_DOCTOR_HEALTH_H
#define ETAP_CAPTURE_DOCTOR_HEALTH_H

#include <stdbool.h>

#include "capture/doctor/module_users.h"

enum health_state {
	HEALTH_OK,
	HEALTH_LIMITED,
	HEALTH_FAILED
};

struct health_finding {
	const char *check;
	enum health_state state;
	const char *detail;
	const char *remedy; /* NULL if there is nothing to do */
	const struct module_users *users; /* only of the check "unload" */
};

struct health {
	bool attach; /* turn each kernel event on for a moment, to see whether it works */
	void (*report)(const struct health_finding *finding, void *context);
	void *context;
};

void health_check_module(const struct health *health);
void health_check_producer(const struct health *health);
/* What works without the module. */
void health_check_system(const struct health *health);

__attribute__((format(printf, 5, 6))) void health_report(const struct health *health,
							 const char *check, enum health_state state,
							 const char *remedy, const char *detail,
							 ...);

#endif
