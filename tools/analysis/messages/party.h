/* SPDX-License-Identifier: MIT */
/* Who is at one end of a message: a process, the kernel, another machine, or nobody known. */
#ifndef ETAP_ANALYSIS_MESSAGES_PARTY_H
#define ETAP_ANALYSIS_MESSAGES_PARTY_H

#include <etap/ipc.h>

#include "trace/trace.h"

enum party_kind {
	PARTY_UNKNOWN,
	PARTY_PROCESS,
	PARTY_KERNEL,
	PARTY_REMOTE
};

/* It has no padding, and what does not apply is zero, so it can be compared as bytes. */
struct party {
	uint32_t pid; /* 0 outside the recorder's pid namespace */
	uint16_t port;
	uint8_t kind; /* enum party_kind */
	bool guessed : 1; /* it owns that end, but was not seen to use this message */
	bool in_kernel : 1; /* the kernel, or one of its threads */
	bool marked : 1; /* trace_task_marked() */
	bool connected : 1; /* a remote client, whose port means nothing */
	uint8_t spare : 4;
	union {
		char comm[20]; /* of the process's leader; untrusted */
		uint8_t address[16];
	};
};

/* The process of @task. */
struct party party_of_task(struct trace *trace, const struct trace_task *task, uint64_t time);
struct party party_of_key(struct trace *trace, uint32_t key, uint64_t time);
/* What is known of a channel at @time, or NULL. */
const struct etap_channel_name *channel_at(struct trace *trace, uint64_t key, uint64_t time);
/* Who holds one end of @channel, which may be NULL. A process is a guess. */
struct party party_at_end(struct trace *trace, const struct etap_channel_name *channel,
			  unsigned int end, uint64_t time);

#define CHANNEL_SIGNAL 255 /* beside enum etap_channel_type; 0 is unknown */
const char *channel_type_name(unsigned int type);
/* The name that a voucher was given, or NULL. Untrusted. */
const char *voucher_name(struct trace *trace, uint64_t voucher, uint64_t time,
			 char name[ETAP_VOUCHER_NAME_SIZE]);

#endif
