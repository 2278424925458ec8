/* SPDX-License-Identifier: MIT */
/* Loads a user's BPF object and attaches its programs. These functions print their own errors. */
#ifndef ETAP_CAPTURE_HOOKS_PROGRAMS_H
#define ETAP_CAPTURE_HOOKS_PROGRAMS_H

#include <stdbool.h>
#include <stddef.h>

struct bpf_link;
struct bpf_object;
struct etap_control;

struct programs {
	const char *path;
	bool verbose; /* show all that libbpf and the verifier say */
	struct bpf_object *object;
	struct bpf_link **links;
	size_t count, capacity;
};

/* Each returns 0 or an exit status. Opening needs neither rights nor the module. */
int programs_open(struct programs *programs);
int programs_load(struct programs *programs);
int programs_attach(struct programs *programs, struct etap_control *control);

/* Warns of hits that the kernel kept from a program. The maps stay. */
void programs_detach(struct programs *programs);
void programs_close(struct programs *programs);

#endif
