/* SPDX-License-Identifier: MIT */
/*
 * Chunks: the first bytes of what programs send and read, as the BPF programs leave them in their
 * rings. Each CPU has a ring, and one more holds copies of the rare chunks. A ring overwrites.
 */
#ifndef ETAP_BPF_CHUNKS_WIRE_H
#define ETAP_BPF_CHUNKS_WIRE_H

#include <linux/types.h>

/* Of one call, so many bytes are kept at most. A longer reply gives only its start. */
#define CHUNK_MAX_KEPT 4096
#define CHUNK_REPLY_START 512

enum chunk_transport {
	CHUNK_TCP,
	CHUNK_UNIX,
	CHUNK_UDP, /* only datagrams that look like DNS */
	CHUNK_TLS,
};

#define CHUNK_FROM_SERVER 0x1 /* in TLS the roles are unknown, and this marks what is read */
#define CHUNK_RECEIVED 0x2 /* the thread has read these bytes; else it is about to send them */
#define CHUNK_FIRST 0x4 /* of its call */
#define CHUNK_LAST 0x8
#define CHUNK_UNREADABLE 0x10 /* the kept bytes have no meaning */
#define CHUNK_SHORT 0x20 /* no bytes: the latest send took only @size of those that it offered */
#define CHUNK_CLOSED 0x40 /* no bytes: @conversation may from now on stand for another */

/* The kept bytes follow, and then padding to 8. */
struct chunk {
	__u32 mark; /* written last: the low half of its position, xor the secret */
	__u32 serial; /* counts the ring's chunks */
	__u64 time;
	/* TCP: the client's first sequence number, and from bit 32 its port. Else an opaque key. */
	__u64 conversation;
	__u32 offset; /* TCP: in its direction of the stream. Else in its call. */
	__u32 size; /* from here to the end of the call */
	__u32 replied; /* TCP, from a client: the bytes of replies that came before these; else 0 */
	__u32 tid;
	__u16 kept;
	__u8 flags;
	__u8 transport; /* enum chunk_transport */
	__u32 reserved;
};

#define CHUNK_BYTES(kept) ((sizeof(struct chunk) + (kept) + 7) & ~7UL)

/* A chunk starts at data[its position % size]. It never wraps, as room for one more follows. */
struct chunk_ring {
	__u64 head; /* the position of the next chunk */
	__u32 serial;
	__u32 reserved[13];
	__u8 data[];
};

#define CHUNK_RING_BYTES(size) \
	((sizeof(struct chunk_ring) + (size) + CHUNK_BYTES(CHUNK_MAX_KEPT) + 63) & ~63UL)

/* Fixed before the programs are loaded. */
struct chunk_settings {
	__u32 ring_mask; /* its size less 8, which also shows the verifier that chunks are aligned */
	__u32 secret; /* so that no traffic can pose as a chunk */
	__u32 rare_ring; /* its index; 0 if rare chunks are not copied */
	__u8 local_reads; /* keep reads too where the send was on this machine */
	__u8 whole_http2; /* keep all bytes of HTTP/2, whose frames cannot be found again */
	__u8 reserved[2];
};

/* The cookie of a uprobe in OpenSSL. */
#define CHUNK_TLS_READS 0x1
#define CHUNK_TLS_COUNTS_APART 0x2 /* SSL_read_ex() or SSL_write_ex() */

#endif
