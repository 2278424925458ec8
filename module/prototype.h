/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Checks what a hook assumes of the kernel's private parts. All of it runs under etap_lock. */
#ifndef ETAP_PROTOTYPE_H
#define ETAP_PROTOTYPE_H

#include <linux/types.h>

/* The longest name of a hooked function, with its NUL. */
#define ETAP_FUNCTION_NAME_SIZE 64

/* A prototype is a string constant, written as hook.h says. A result is added as " -> int". */
void etap_prototype_name(const char *prototype, char name[ETAP_FUNCTION_NAME_SIZE]);

/* Both give 0 or -ENOMEM; or -EOPNOTSUPP, having noted the reason as a failure. */
int etap_check_prototype(const char *prototype);
int etap_check_member(const char *tag, const char *member, size_t offset);

/* Ends a round of checks, and frees the megabytes that they need. */
void etap_prototypes_forget(void);

#endif
