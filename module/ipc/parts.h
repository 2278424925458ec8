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
/* All of those, and the tables that they use: enough for positions. */
extern struct etap_hook etap_channel_hooks;
/* What ipc.socket needs beside them. */
extern struct etap_hook etap_tcp_change_hooks;

/* The kernel's own pairing, and what it adds to two of the kinds. */
extern struct etap_hook etap_pairing_hooks, etap_unix_pairing_hooks, etap_tcp_pairing_hooks;
/* Records a TCP read buffer by buffer, for the pairing and for payloads. After the channels' hooks. */
extern struct etap_hook etap_tcp_buffer_hooks;
/* Attaches the pairing as soon as there is a voucher or a label to carry. */
extern struct etap_hook etap_carrier_hook;

/*
 * Each sends itself a message, once, and fails unless its two positions match: a function can be listed
 * and yet be inlined where it matters. A test that cannot run is tried again next time.
 */
int etap_test_pipes(void);
int etap_test_unix(void);
int etap_test_tcp(void);
int etap_test_udp(void);
int etap_test_signals(void);
/* The thread of such a test, and its latest send's and read's positions. */
extern const struct task_struct *etap_tester;
extern struct etap_ev_position etap_tester_send, etap_tester_read;
/* A bit for each part that has passed. Under etap_lock. */
extern u32 etap_ipc_tested;

#endif
