/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The hooks of each kind of channel. Within a part, those that clean up come first and those that
 * see sends last, so that nothing is remembered whose end could be missed.
 */
#ifndef ETAP_IPC_PARTS_H
#define ETAP_IPC_PARTS_H

#include "message.h"

extern struct etap_hook etap_pipe_hooks, etap_unix_hooks, etap_tcp_hooks, etap_udp_hooks;
extern struct etap_hook etap_queue_hooks, etap_signal_hooks;

/*
 * Each sends itself a message, once, and fails if that was not paired: a function can be listed
 * and yet be inlined where it matters. A test that cannot run is tried again next time.
 */
int etap_test_pipes(void);
int etap_test_unix(void);
int etap_test_tcp(void);
int etap_test_udp(void);
int etap_test_signals(void);
/* A bit for each part that has passed. Under etap_lock. */
extern u32 etap_ipc_tested;

#endif
