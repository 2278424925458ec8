/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The running kernel's description of its own types and functions. All of it under etap_lock. */
#ifndef ETAP_BTF_H
#define ETAP_BTF_H

#include <linux/btf.h>

struct etap_btf;

/* Gives -ENOMEM, or another error if the kernel has no BTF that can be understood. */
struct etap_btf *etap_btf_get(void);
void etap_btf_put(struct etap_btf *btf);

/* Type 0, and any that does not exist, is void: its kind is BTF_KIND_UNKN. */
const struct btf_type *etap_btf_type(const struct etap_btf *btf, u32 id);
/* The same, past any typedefs and qualifiers. */
const struct btf_type *etap_btf_plain_type(const struct etap_btf *btf, u32 id);
const char *etap_btf_name(const struct etap_btf *btf, u32 offset);
/* The id of the next function or struct of this name after id previous; 0 starts, and ends. */
u32 etap_btf_find(const struct etap_btf *btf, const char *name, u32 kind, u32 previous);

#endif
