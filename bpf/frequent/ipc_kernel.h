/* SPDX-License-Identifier: MIT */
/* What the hooks of messages read of the kernel's threads, files and sockets. */
#ifndef ETAP_BPF_FREQUENT_IPC_KERNEL_H
#define ETAP_BPF_FREQUENT_IPC_KERNEL_H

#include "bpf/hooks/program.h"

enum ipc_family {
	FAMILY_UNIX = 1,
	FAMILY_INET6 = 10
};

enum ipc_socket_type {
	SOCKET_STREAM = 1,
	SOCKET_DGRAM = 2
};

enum ipc_protocol {
	PROTOCOL_TCP = 6,
	PROTOCOL_UDP = 17
};

enum ipc_socket_state {
	SOCKET_ESTABLISHED = 1,
	SOCKET_SYN_SENT = 2,
	SOCKET_SYN_RECV = 3,
	SOCKET_CLOSE = 7,
	SOCKET_CLOSE_WAIT = 8,
	SOCKET_LISTEN = 10,
};

/* In sk_shutdown. */
#define SHUT_FOR_READING 1
#define SHUT_FOR_SENDING 2

enum sock_flags___ipc {
	SOCK_DEAD___ipc,
	SOCK_DONE___ipc
};

struct task_struct___ipc {
	int pid, tgid, prio, static_prio;
	unsigned int flags, policy;
	struct task_struct___ipc *group_leader;
	char comm[16];
} KERNEL_TYPE;

struct list_head___ipc {
	struct list_head___ipc *prev;
} KERNEL_TYPE;

struct super_block___ipc {
	unsigned long s_magic;
} KERNEL_TYPE;

struct inode___ipc {
	unsigned long i_ino;
	struct super_block___ipc *i_sb;
} KERNEL_TYPE;

struct qstr___ipc {
	const unsigned char *name;
} KERNEL_TYPE;

struct dentry___ipc {
	struct qstr___ipc d_name;
} KERNEL_TYPE;

struct path___ipc {
	struct dentry___ipc *dentry;
} KERNEL_TYPE;

struct file___ipc {
	struct inode___ipc *f_inode;
	struct path___ipc f_path;
	unsigned int f_flags;
	void *private_data;
} KERNEL_TYPE;

struct iov_iter___ipc {
	__u64 count;
} KERNEL_TYPE;

struct in6_addr___ipc {
	union {
		__u32 u6_addr32[4];
	} in6_u;
} KERNEL_TYPE;

struct sock_common___ipc {
	__be32 skc_daddr;
	__be16 skc_dport;
	__u16 skc_family;
	unsigned char skc_state;
	unsigned long skc_flags;
	struct in6_addr___ipc skc_v6_daddr;
	struct {
		void *net;
	} skc_net;
} KERNEL_TYPE;

struct sk_buff___ipc {
	struct sk_buff___ipc *next;
	struct sock___ipc *sk;
	void *destructor;
	char cb[48];
	unsigned int len, data_len, end;
	__u16 transport_header, network_header;
	unsigned char *head, *data;
} KERNEL_TYPE;

struct sk_buff_head___ipc {
	struct sk_buff___ipc *next, *prev;
	__u32 qlen;
} KERNEL_TYPE;

struct socket___ipc {
	struct file___ipc *file;
	struct sock___ipc *sk;
} KERNEL_TYPE;

struct sock___ipc {
	struct sock_common___ipc __sk_common;
	struct sk_buff_head___ipc sk_receive_queue, sk_write_queue;
	struct {
		int owned;
	} sk_lock;
	struct {
		int len;
	} sk_backlog;
	struct socket___ipc *sk_socket;
	struct dst_entry___ipc *sk_dst_cache;
	struct pid___ipc *sk_peer_pid;
	void *sk_user_data, *sk_prot_creator;
	__u32 sk_max_ack_backlog;
	__u16 sk_type, sk_protocol;
	__u8 sk_shutdown;
} KERNEL_TYPE;

#define SOCKET_HAS_FLAG(flags, flag) \
	((flags) >> bpf_core_enum_value(enum sock_flags___ipc, flag##___ipc) & 1)

/* A member that points to no struct, as a plain number. Later kernels do not load it as one. */
#define NUMBER_IN(object, ...) ((__u64)BPF_CORE_READ(object, __VA_ARGS__))

/* Holds its own address. */
__u64 anchor;

/*
 * A pointer as a plain number, which a key may hold and a global function may take. The verifier
 * allows no arithmetic on pointers but their difference.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	volatile __u64 *base = &anchor;
	__u64 distance;

	if (!*base)
		*base = (__u64)base;
	asm("%0 -= %2" : "=r"(distance) : "0"(pointer), "r"(base));
	return distance + *base;
}

#endif
