/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Messages, vouchers, labels and importance: their events, names and calls. */
#ifndef ETAP_UAPI_IPC_H
#define ETAP_UAPI_IPC_H

#include <etap/ioctl.h>
#include <etap/tables.h>

#define ETAP_EV_IPC_SEND 32
#define ETAP_EV_IPC_RECV 33
#define ETAP_EV_IPC_UNSENT 34
#define ETAP_EV_IPC_ADOPT 35
#define ETAP_EV_IPC_LABEL 36
#define ETAP_EV_IPC_IMPDELV 37
#define ETAP_EV_IPC_IMPORTANCE 38
#define ETAP_EV_IPC_BOOST 39
#define ETAP_EV_IPC_BACKGROUND 40
#define ETAP_EV_IPC_ARRIVE 41
#define ETAP_EV_IPC_SOCKET 42
#define ETAP_EV_IPC_LOST 43

/*
 * ipc.send and ipc.recv.
 *
 * A message is one sending call. Its record is made by the sending thread when the bytes are in
 * the kernel but before a receiver can see them, so the order is always: ipc.send, the receiver's
 * sched.waking, ipc.recv. Signals alone differ: sched.waking, ipc.send, ipc.recv.
 *
 * - A call that hands its bytes over in pieces, because they are many or it had to wait for room,
 *   gives a record per piece. All have one id, each has its own bytes, and all but the first are
 *   marked ETAP_IPC_PART. A call that waits before its first byte has no record until then.
 * - A call that fails gives no record, and a short one counts only what it wrote.
 * - A message queue's send is recorded before any wait for room. If it then fails, ipc.unsent
 *   follows with its id.
 * - From Linux 6.17, a unix stream's send is recorded just before it is queued, and may fail too.
 * - A datagram or signal may never be received. A signal that is ignored, or merges with a pending
 *   one, is no message.
 *
 * A read gives an ipc.recv for each message that it takes bytes of, in order, while it copies them.
 * One message may so have many, even in one read; their bytes add up to those sent, unless a
 * datagram was cut short. A peek, and the end of a file, give none.
 */
#define ETAP_IPC_GUESS 0x1 /* the voucher may be another request's */
#define ETAP_IPC_ONEWAY 0x2 /* the channel has no way back */
#define ETAP_IPC_IMPORTANCE 0x4 /* receives only: the sender outranked this thread */
#define ETAP_IPC_REFUSED 0x8 /* receives only: this thread refuses vouchers */
#define ETAP_IPC_KERNEL 0x10 /* sent by the kernel; a send's thread may only be interrupted */
#define ETAP_IPC_REPLY 0x20 /* it answers a message that came in on this channel */
#define ETAP_IPC_PART 0x40 /* earlier bytes of this message were sent, or received, before */
#define ETAP_IPC_SAME_READ 0x80 /* receives only: not the first record of its read */
#define ETAP_IPC_BACKGROUND 0x100 /* the record's thread is in the background */
/* Only in the kernel's buffers: a position record tells of the same bytes. See position.h. */
#define ETAP_IPC_HAS_POSITION 0x8000

struct etap_ev_message {
	__u64 id; /* never reused, and in no order; 0 in a receive whose send is unknown */
	__u64 voucher; /* that the message carries, or 0 */
	__u64 channel; /* key of an ETAP_NAME_CHANNEL name; 0 for signals, and if there was no room */
	__u32 bytes;
	__u16 flags;
	__u8 end; /* of the channel, 0 or 1: the one that the record's thread uses */
	__u8 signal; /* its number; 0 for every other message */
	__u32 target; /* a signal's send: the thread, or leader, that it is for; else 0 */
	/* When asked for: the first bytes of a send, or of a TCP or UDP receive whose id is 0. */
	struct etap_slice payload;

	/* A recording of format 1 lacks the rest: its event's fixed_size ends here. */

	/* TCP: how many bytes this direction carried before these, since the SYN. Else 0. */
	__u64 offset;
	/*
	 * Receives: when the first of these bytes could first have been read, on the records' clock.
	 * 0 if that is not known: always in the kernel's buffers, and for UDP from another machine.
	 */
	__u64 arrived;
};

/*
 * ipc.arrive: TCP bytes can now be read at this end. It precedes the reader's sched.waking, and its
 * thread may only be interrupted. Bytes that come straight from a send on this machine, within
 * ETAP_PROMPT_NS and on the sender's CPU, give no record: they arrived when they were sent.
 */
#define ETAP_PROMPT_NS 200000
struct etap_ev_arrive {
	__u64 channel;
	__u64 offset; /* as in a message */
	__u32 bytes;
	__u8 end;
	__u8 reserved[3];
};

/* The record's thread made the call, or for those marked "by the network" was only interrupted. */
enum etap_socket_change {
	ETAP_SOCKET_CONNECT = 0, /* the first SYN leaves. channel and first[1] are 0. */
	ETAP_SOCKET_ESTABLISHED = 1, /* by the network; a server's end now waits for accept() */
	ETAP_SOCKET_FAILED = 2, /* a connect ended with no connection; fields as in CONNECT */
	ETAP_SOCKET_ACCEPT = 3,
	ETAP_SOCKET_SHUTDOWN = 4, /* this end sends no more, but may still read */
	ETAP_SOCKET_CLOSE = 5, /* the last descriptor of this end is gone; unix connections too */
	ETAP_SOCKET_PEER_FINISHED = 6, /* by the network: a FIN has come */
	ETAP_SOCKET_RESET = 7, /* by the network: a reset has come */
};

/*
 * ipc.socket: one end of a TCP connection changes. first[0] ties a CONNECT to what follows it. A
 * connection that has been silent since before the capture ends without a record.
 */
struct etap_ev_socket {
	__u64 channel;
	__u32 first[2]; /* as in the channel's name */
	__u8 address[16]; /* the peer's; IPv4 as ::ffff:a.b.c.d */
	__u16 port, peer_port;
	__u8 change; /* enum etap_socket_change */
	__u8 end;
	__u16 reserved;
};

enum etap_ipc_loss {
	ETAP_IPC_UNTRACKED = 0, /* a send or read, as its channel found no room */
	ETAP_IPC_FORGOTTEN = 1, /* the sender of a message that lay unread among too many */
};

/* ipc.lost: messages are missing, or will not pair. It is on whenever any message event is. */
struct etap_ev_ipc_lost {
	__u32 count;
	__u32 cause; /* enum etap_ipc_loss */
};

/* ipc.unsent: the send with this id failed after all. */
struct etap_ev_unsent {
	__u64 id;
};

#define ETAP_ADOPT_BORROWED 0x1 /* from a message; otherwise held, by a call */
#define ETAP_ADOPT_GUESS 0x2
#define ETAP_ADOPT_EARLIER 0x4 /* no change: it was inherited, or set before the event was on */

/*
 * ipc.adopt: the voucher that the record's thread works for is now this one, or none. It follows
 * the ipc.recv that caused it. A borrowed one ends when the thread has replied and sleeps.
 */
struct etap_ev_adopt {
	__u64 voucher;
	__u32 flags;
	__u32 reserved;
};

/*
 * ipc.label: likewise for the profiler's label, but a borrowed one ends with the reply itself.
 * A label is the pair of a number and the user who set it, so nobody can set another user's. The
 * event works alone: ipc.send and ipc.recv need not be on. A child's comes before it first runs.
 */
struct etap_ev_label {
	__u32 label; /* 0: none */
	__u32 uid; /* effective, in the first user namespace */
	__u32 flags; /* ETAP_ADOPT_* */
	__u32 reserved;
};

/* ipc.impdelv: comes just before the first ipc.recv of a message that carries importance. */
struct etap_ev_impdelv {
	__u64 id;
	__u32 donor; /* the sending thread */
	__u8 donor_prio;
	__u8 prio;
	__u16 flags; /* ETAP_IPC_HAS_POSITION, or 0 */
};

/*
 * ipc.importance: a process now has count such messages unanswered. One that expects no answer
 * counts until its reader sleeps.
 */
struct etap_ev_importance {
	__u32 process; /* its leader */
	__u32 count;
	__u16 flags; /* ETAP_IPC_HAS_POSITION, or 0; a recording of format 1 ends before this */
	__u16 reserved[3];
};

enum etap_boost_cause {
	ETAP_BOOST_INHERITED = 0, /* donor waits for a lock of target's; 0 once nobody lends */
	ETAP_BOOST_SET = 1, /* donor changed target's nice value or policy */
};

/* ipc.boost: a boost if prio is below old_prio, else an unboost. SCHED_DEADLINE is -1. */
struct etap_ev_boost {
	__u32 target;
	__u32 donor;
	__s16 old_prio;
	__s16 prio;
	__u8 cause; /* enum etap_boost_cause */
	__u8 reserved[3];
};

/* ipc.background: target entered or left SCHED_IDLE, SCHED_BATCH or nice 10 and up. */
struct etap_ev_background {
	__u32 target;
	__u8 on;
	__u8 reserved[3];
};

enum etap_channel_type {
	ETAP_CHANNEL_PIPE = 1, /* in pipes, FIFOs and queues, end 0 sends and end 1 receives */
	ETAP_CHANNEL_FIFO = 2,
	ETAP_CHANNEL_UNIX_STREAM = 3,
	ETAP_CHANNEL_UNIX_DGRAM = 4,
	ETAP_CHANNEL_UNIX_SEQPACKET = 5,
	ETAP_CHANNEL_TCP = 6,
	ETAP_CHANNEL_UDP = 7,
	ETAP_CHANNEL_POSIX_QUEUE = 8,
	ETAP_CHANNEL_SYSV_QUEUE = 9,
};

/* Neither is set in a socketpair. Between datagram sockets, the first to send "connected". */
#define ETAP_END_CONNECTED 0x1
#define ETAP_END_ACCEPTED 0x2
#define ETAP_END_REMOTE 0x4 /* no socket of this machine has been seen at this end */
#define ETAP_END_OWNER_GUESSED 0x8 /* owner made or listened on the socket, but has not used it */

struct etap_channel_end {
	__u32 owner; /* the leader of the first process seen to use this end, or 0 */
	__u16 flags;
	__u16 port; /* TCP and UDP, in host order */
	__u8 address[16]; /* TCP and UDP; IPv4 as ::ffff:a.b.c.d */
};

/*
 * ETAP_NAME_CHANNEL. Both directions of a connection are one channel, as is all traffic between
 * two datagram sockets. A key is never reused, but its name is published again when more is known,
 * such as the second owner: the latest entry is the best one for every record of the channel.
 */
struct etap_channel_name {
	__u8 type; /* enum etap_channel_type */
	__u8 reserved[3];
	__u32 number; /* the inode of a pipe, FIFO or POSIX queue; the id of a System V queue */
	struct etap_channel_end ends[2];
	/* With a NUL: a unix socket's address (@ if abstract), or a FIFO's or POSIX queue's name. */
	char path[64];
	/*
	 * TCP: the sequence number of the first byte that each end sends, which is its SYN's plus 1.
	 * Both machines know the pair, whatever translates the addresses, so it names the connection
	 * to a BPF program or another recording. Both are 0 in a recording of format 1.
	 */
	__u32 first[2];
};

#define ETAP_VOUCHER_NAME_SIZE 88
#define ETAP_VOUCHER_TRACEPARENT 0x1 /* trace_id, parent_id and trace_flags are set */
#define ETAP_VOUCHER_LASTING 0x2 /* long-lived: vouchers without this flag never evict its name */

/* ETAP_NAME_VOUCHER, by voucher. */
struct etap_voucher_name {
	char name[ETAP_VOUCHER_NAME_SIZE]; /* with a NUL */
	__u8 trace_id[16]; /* of a W3C traceparent, in the order written */
	__u8 parent_id[8];
	__u8 trace_flags;
	__u8 flags;
	__u16 reserved;
	__u32 uid; /* who made it */
};

/* /dev/etap. Makes a voucher. The module fills in name.flags, from flags, and name.uid. */
#define ETAP_IOC_VOUCHER_CREATE ETAP_IOC(0x10)
struct etap_ioc_voucher_create {
	__u32 size;
	__u32 flags; /* ETAP_VOUCHER_* */
	__u64 voucher; /* out */
	struct etap_voucher_name name;
};

/* Reports the calling thread's vouchers as they were, then makes the changes that flags ask for. */
#define ETAP_IOC_VOUCHER ETAP_IOC(0x11)
#define ETAP_VOUCHER_ADOPT 0x1 /* hold adopt, or nothing if it is 0; a borrowed one ends too */
#define ETAP_VOUCHER_REFUSE 0x2 /* from now on borrow none; children inherit this */
#define ETAP_VOUCHER_ACCEPT 0x4
struct etap_ioc_voucher {
	__u32 size;
	__u32 flags;
	__u64 adopt;
	/* The rest is out. */
	__u64 held;
	__u64 borrowed;
	__u64 received; /* of the first message in the latest read, even if refused */
	__u32 refusing;
	__u32 guessed; /* received was marked as a guess */
};

/* Sets the calling thread's label, which lasts across fork and exec. 0 clears it. */
#define ETAP_IOC_LABEL ETAP_IOC(0x12)
struct etap_ioc_label {
	__u32 size;
	__u32 flags;
	__u32 label;
	__u32 reserved;
};

/* The parts that attach, and are tested, each by itself. */
enum etap_ipc_part {
	ETAP_IPC_PIPES = 0,
	ETAP_IPC_UNIX = 1,
	ETAP_IPC_TCP = 2,
	ETAP_IPC_UDP = 3,
	ETAP_IPC_QUEUES = 4,
	ETAP_IPC_SIGNALS = 5,
	ETAP_IPC_PARTS
};

/* /dev/etap-ctl. Counts run from the loading of the module. */
#define ETAP_IOC_IPC_INFO ETAP_IOC(0x50)
struct etap_ioc_ipc_info {
	__u32 size;
	__u32 flags;
	/* The rest is out. */
	__u32 tested; /* a bit per enum etap_ipc_part: it passed its test */
	__u32 unavailable; /* likewise: it failed it, or could not attach */
	__u32 channels;
	__u32 max_channels;
	__u64 memory; /* bytes in use for pairing */
	__u64 max_memory;
	__u64 untracked; /* sends and reads on channels for which there was no room */
	__u64 forgotten; /* sends given up before their receive, for want of room */
	__u64 unnamed; /* vouchers for whose name there was no room */
	__u32 payload; /* bytes kept of each message now */
	__u32 pairing; /* 1 while the kernel's own pairing runs; positions do not need it */
};

/*
 * Keeps the first bytes of messages until this descriptor asks for 0 or is closed. It needs
 * CAP_SYS_ADMIN, and so does mapping any buffer that may hold them: a new generation of buffers
 * starts when payloads begin, and another when they end.
 */
#define ETAP_IOC_IPC_PAYLOAD ETAP_IOC(0x51)
#define ETAP_MAX_MESSAGE_PAYLOAD 256
struct etap_ioc_ipc_payload {
	__u32 size;
	__u32 flags;
	__u32 bytes;
	__u32 reserved;
};

#endif
