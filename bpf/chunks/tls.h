/* SPDX-License-Identifier: MIT */
/* Makes chunks of the plain text that programs hand to OpenSSL, and get from it. */
#ifndef ETAP_BPF_CHUNKS_TLS_H
#define ETAP_BPF_CHUNKS_TLS_H

#include <asm/ptrace.h>

#include "ring.h"

#define MAX_TLS_CALLS 16384

struct tls_call {
	__u64 conversation, buffer;
	__u64 count; /* where an _ex function leaves the number of bytes */
	__u32 size;
	__u32 kind; /* the cookie of its function */
};

/* By thread. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_TLS_CALLS);
	__type(key, __u32);
	__type(value, struct tls_call);
} tls_calls SEC(".maps");

/* Forked processes have their SSL objects at the same addresses. */
static __always_inline __u64 tls_conversation(__u64 ssl)
{
	return ssl ^ (bpf_get_current_pid_tgid() >> 32 << 42);
}

SEC("uprobe")
int on_tls_call(struct pt_regs *registers)
{
	const __u32 tid = bpf_get_current_pid_tgid();
	const struct tls_call open = { .conversation = tls_conversation(PT_REGS_PARM1(registers)),
				       .buffer = PT_REGS_PARM2(registers),
				       .size = PT_REGS_PARM3(registers),
				       .count = PT_REGS_PARM4(registers),
				       .kind = bpf_get_attach_cookie(registers) };
	struct call call = { .conversation = open.conversation,
			     .buffer = { open.buffer, open.size },
			     .size = open.size,
			     .flags = CHUNK_FIRST,
			     .transport = CHUNK_TLS };

	bpf_map_update_elem(&tls_calls, &tid, &open, BPF_ANY);
	if (!(open.kind & CHUNK_TLS_READS) && (int)open.size > 0)
		put_long_call(&call);
	return 0;
}

SEC("uprobe")
int on_tls_return(struct pt_regs *registers)
{
	const __u32 tid = bpf_get_current_pid_tgid();
	const struct tls_call *open = bpf_map_lookup_elem(&tls_calls, &tid);
	struct call call = { .transport = CHUNK_TLS };
	int done = PT_REGS_RC(registers);

	if (!open || open->kind != bpf_get_attach_cookie(registers))
		return 0;
	if (done > 0 && (open->kind & CHUNK_TLS_COUNTS_APART))
		bpf_probe_read_user(&done, sizeof(done), (void *)open->count);
	call.conversation = open->conversation;
	call.size = done > 0 ? done : 0;
	if ((open->kind & CHUNK_TLS_READS) && call.size) {
		call.buffer = (struct user_buffer){ open->buffer, call.size };
		call.flags = CHUNK_FIRST | CHUNK_RECEIVED | CHUNK_FROM_SERVER;
		put_long_call(&call);
	} else if (!(open->kind & CHUNK_TLS_READS) && call.size != open->size) {
		call.flags = CHUNK_SHORT;
		put_notice(&call);
	}
	bpf_map_delete_elem(&tls_calls, &tid);
	return 0;
}

SEC("uprobe")
int on_tls_free(struct pt_regs *registers)
{
	const struct call call = { .conversation = tls_conversation(PT_REGS_PARM1(registers)),
				   .flags = CHUNK_CLOSED,
				   .transport = CHUNK_TLS };

	put_notice(&call);
	return 0;
}

#endif
