/* SPDX-License-Identifier: MIT */
/*
 * The embedded BPF objects that read the kernel's structs. A process searches the kernel's BTF once
 * for all of them. A program in a section HOOK_SECTION/KIND/NAME,NAME... is aimed at the first of
 * those places that the kernel has. Not for several threads at once.
 */
#ifndef ETAP_TRACE_PRODUCERS_BPF_OBJECTS_H
#define ETAP_TRACE_PRODUCERS_BPF_OBJECTS_H

#include <bpf/libbpf.h>

enum embedded_object {
	EMBEDDED_HOOKS,
	EMBEDDED_STACKS,
	EMBEDDED_CHUNKS,
	EMBEDDED_FREQUENT,
	EMBEDDED_OBJECTS
};

/* NULL, with errno set, on failure. */
struct bpf_object *embedded_open(enum embedded_object which);
/* For a program of an object that is open. */
bool embedded_has_place(const struct bpf_program *program);
/* Destroys those of @links that are not NULL, as a rule without waiting for the kernel. */
void embedded_detach(struct bpf_link *const *links, size_t count);
/* For libbpf_set_print(). libbpf's messages, with the verifier's log, show only with ETAP_BPF_LOG. */
__attribute__((format(printf, 2, 0))) int embedded_log(enum libbpf_print_level level,
						       const char *format, va_list list);

#endif
