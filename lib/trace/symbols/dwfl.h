/* SPDX-License-Identifier: MIT */
/* Lets users of libdwfl find debug files and Go's functions as the symbol library does. */
#ifndef ETAP_SYMBOLS_DWFL_H
#define ETAP_SYMBOLS_DWFL_H

#include <elfutils/libdwfl.h>

/* For find_debuginfo in Dwfl_Callbacks. Unlike libdwfl's own, it downloads nothing unasked. */
int sym_dwfl_find_debuginfo(Dwfl_Module *module, void **user_data, const char *module_name,
			    Dwarf_Addr base, const char *path, const char *link, GElf_Word checksum,
			    char **found_path);

typedef void sym_visit_fn(void *context, const char *name, uint64_t address, uint64_t size);

/* Visits the functions in Go's own table, which outlasts stripping. The names last as @elf does. */
void sym_go_each_function(Elf *elf, sym_visit_fn *visit, void *context);

#endif
