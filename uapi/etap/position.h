/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Positions: where each send and each read lies in its channel. A producer records them without
 * pairing anything, and a reader makes ipc.send, ipc.recv, ipc.impdelv and ipc.importance of them.
 * They are recorded at the same moments as ipc.send and ipc.recv (see ipc.h), for all threads.
 */
#ifndef ETAP_UAPI_POSITION_H
#define ETAP_UAPI_POSITION_H

#include <etap/ipc.h>

#define ETAP_EV_POSITION_SEND 48
#define ETAP_EV_POSITION_READ 49

/*
 * A record's flags hold those ETAP_IPC_* that its own thread can know: ONEWAY and BACKGROUND; in a
 * send KERNEL and PART; in a read SAME_READ, and REFUSED if the thread would refuse any voucher.
 */
#define ETAP_POSITION_END 0x200 /* the thread uses end 1 of the channel */

/*
 * Without either of the next two flags, position counts bytes. In a pipe it starts at 0 at some
 * moment of the capture. In TCP it is the sequence number, which here goes on past 32 bits.
 *
 * IN_BUFFER: the upper half of position stands for a kernel buffer, and the lower half is an offset
 * in it. A later buffer may get the same number, so every send into one must be recorded.
 * NUMBERED: a datagram, queued message or signal, whose read has the id of its send, or 0.
 */
#define ETAP_POSITION_IN_BUFFER 0x400
#define ETAP_POSITION_NUMBERED 0x800
#define ETAP_POSITION_TCP 0x1000

/* A TCP read: each of its bytes has an ipc.arrive, or else arrived when it was sent. */
#define ETAP_POSITION_ARRIVAL_SEEN 0x2000
/* A send while the kernel's own pairing ran, which so has set the flags GUESS and REPLY. */
#define ETAP_POSITION_CARRIED 0x4000
/* The read of a datagram in a buffer: what it did not take is gone. */
#define ETAP_POSITION_WHOLE 0x8000

struct etap_ev_position {
	__u64 channel; /* as in a message */
	__u64 id; /* a send's, as in a message; a read's only with ETAP_POSITION_NUMBERED */
	__u64 position; /* a signal's send: its target */
	__u32 bytes;
	__u16 flags;
	__s8 priority; /* the thread's, less ETAP_PRIORITY_BIAS */
	__u8 signal;
};

/* A thread with this nice value or more is in the background. */
#define ETAP_BACKGROUND_NICE 10

/* So that the kernel's priorities, -1 to 139, fit into a signed byte. */
#define ETAP_PRIORITY_BIAS 120

/* Follows in the same record, if there is a voucher or a payload. */
struct etap_position_extra {
	__u64 voucher;
	struct etap_slice payload; /* the first bytes of a send, or of a TCP or UDP read */
	__u32 reserved;
};

#endif
