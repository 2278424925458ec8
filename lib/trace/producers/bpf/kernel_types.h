/* SPDX-License-Identifier: MIT */
/*
 * The little of the kernel's BTF that the hooks need. libbpf would search all of its 130,000 types
 * anew for each struct and each hook, which takes most of a capture's start. This searches once.
 */
#ifndef ETAP_TRACE_PRODUCERS_BPF_KERNEL_TYPES_H
#define ETAP_TRACE_PRODUCERS_BPF_KERNEL_TYPES_H

#include "trace/intern.h"

struct btf;

/*
 * Searches the running kernel. Each key of @places names a function, a typedef or a variable, and gets
 * its id as its value, or keeps 0. The kernel's types that share a name with one in the @count of @own go
 * to @fd as BTF, for libbpf to relocate against. Returns 0 or a negative errno.
 */
int kernel_types_search(const struct btf *const *own, size_t count, struct intern *places, int fd);

#endif
