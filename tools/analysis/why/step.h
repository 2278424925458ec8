/* SPDX-License-Identifier: MIT */
/* The parts of an explanation: who, the steps, and the culprit. */
#ifndef ETAP_ANALYSIS_WHY_STEP_H
#define ETAP_ANALYSIS_WHY_STEP_H

#include <stddef.h>

#include "analysis/why/states.h"

struct why_who {
	uint64_t cgroup; /* its id; 0 if not known */
	const char *arguments; /* of its program, if they were recorded; as the texts below */
	const char *host; /* only where several machines are read together; nobody has one too */
	uint32_t key; /* 0 for nobody: unknown, or on another machine */
	uint32_t pid, tid;
	char comm[20]; /* untrusted */
	char program[20]; /* the name of its process; untrusted */
};

struct why_frame {
	const char *function;
	const char *file; /* or NULL */
	uint32_t line; /* or 0 */
	bool kernel;
	bool libc; /* of the C library or its loader */
	bool of_runtime; /* Python's or Java's */
	bool unnamed; /* @function is "IMAGE+0xOFFSET" or "[unknown]" */
};

/* Innermost frame first, so the kernel's come before the program's. */
struct why_stack {
	uint32_t depth;
	bool cut; /* it does not reach the thread's first function */
	bool guessed; /* a caller was found by the frame pointer */
	struct why_frame frames[];
};

/*
 * The texts in steps and requests are untrusted. They and the stacks are NULL if absent, and valid
 * until why_free().
 */
struct why_step {
	uint64_t start; /* at depth 0; exact unless it or its neighbours have several pieces */
	uint64_t ns;
	uint64_t request; /* the other request that it worked for; 0 if none, or several */
	struct why_who who, other;
	struct why_who client; /* of that other request */
	const char *operation; /* likewise */
	const char *detail;
	const char *span; /* the app's innermost open span */
	const char *work; /* the function that a kernel worker was running */
	const char *function; /* where most of its samples fell */
	const struct why_stack *stack; /* where it waited, or where most of its samples fell */
	uint32_t pieces; /* how many stretches were added up */
	uint32_t ahead; /* of a wait for a lock: the waiters that got it first, after @other */
	uint16_t depth;
	uint8_t state; /* enum why_state */
	uint8_t cause; /* enum why_cause */
	bool guess;
};

/* Of a step that lies between two machines, the one at the other end; else NULL. */
static inline const char *why_peer_host(const struct why_step *step)
{
	return step->other.key ? NULL : step->other.host;
}

/* Where most of the time was finally spent: by one program in one cgroup, on one cause. */
struct why_culprit {
	struct why_who who; /* its thread with the longest step */
	uint32_t processes; /* how many of the program's had a share */
	const char *cgroup; /* the path of its own, or of the one whose limit held it up */
	const char *container, *pod, *pod_namespace, *unit; /* as its own cgroup has them */
	struct why_who client; /* the other client that it was working for */
	uint64_t request; /* that client's request, or 0 */
	const char *operation; /* what that request asked for */
	const char *peer_host; /* as why_peer_host() gives it for its step */
	uint64_t ns;
	uint32_t step; /* the index of its longest step */
	uint8_t cause; /* enum why_cause */
	uint8_t through; /* enum why_cause: how the request itself waited meanwhile */
	bool cgroup_limits; /* @cgroup is known to be the one whose limit it was */
	bool guess;
};

#endif
