/* SPDX-License-Identifier: MIT */
/* Which producer gives this process the frequent events. Choose before the first trace is opened. */
#ifndef ETAP_TRACE_PRODUCERS_CHOICE_H
#define ETAP_TRACE_PRODUCERS_CHOICE_H

#include <stdbool.h>

#define PRODUCER_VARIABLE "ETAP_PRODUCER"

enum producer {
	PRODUCER_AUTO,
	PRODUCER_MODULE,
	PRODUCER_BPF,
};

/* @name is "auto", "module" or "bpf". Both return false for any other. */
bool producer_is_known(const char *name);
bool producer_choose(const char *name);
/* What was chosen; or else what the environment's PRODUCER_VARIABLE says; or else PRODUCER_AUTO. */
enum producer producer_asked_for(void);
/*
 * Never PRODUCER_AUTO: that gives the module if it is loaded, and BPF if it is not. Where BPF lacks
 * rights or BTF too, it gives the module, whose error then says what there is to do.
 */
enum producer producer_chosen(void);
const char *producer_name(enum producer producer);

#endif
