/* SPDX-License-Identifier: MIT */
/* Loads and attaches the BPF programs that make chunks. Functions return 0 or a negative errno. */
#ifndef ETAP_CAPTURE_OPERATIONS_PROGRAMS_H
#define ETAP_CAPTURE_OPERATIONS_PROGRAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/chunks/wire.h"

/* Zeroed, it has none. */
struct chunk_programs {
	struct bpf_object *object;
	struct bpf_link **links;
	size_t nr_links, links_capacity;
};

/* Starts those of sockets, which write to the array @map. With @tls, also loads those of OpenSSL. */
int chunk_programs_start(struct chunk_programs *programs, int map,
			 const struct chunk_settings *settings, bool tls);
/* Puts a uprobe for @program at @offset in the file @path. */
int chunk_programs_probe(struct chunk_programs *programs, const char *program, const char *path,
			 uint64_t offset, uint64_t cookie);
/* How many runs the kernel has skipped: of the programs of unix sockets, and of the rest. */
void chunk_programs_skipped(const struct chunk_programs *programs, uint64_t *of_unix,
			    uint64_t *of_rest);
void chunk_programs_free(struct chunk_programs *programs);

#endif
