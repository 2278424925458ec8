/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Hooks on the entry of kernel functions, for hook.c. All of it runs under etap_lock. */
#ifndef ETAP_ENTRY_H
#define ETAP_ENTRY_H

struct etap_hook;

/* Says that a hook will soon be attached, so that ftrace is told of many functions at once. */
void etap_entry_expect(const struct etap_hook *hook);
int etap_entry_attach(struct etap_hook *hook);
void etap_entry_detach(struct etap_hook *hook);
/* Frees what detached hooks had. Call it after an RCU grace period. */
void etap_entries_settle(void);
/* Ends a round of attaching: forgets what a module that comes or goes could make untrue. */
void etap_entries_forget(void);
void etap_entries_exit(void);

#endif
