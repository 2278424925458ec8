/* SPDX-License-Identifier: MIT */
/* Lets libdwfl find debug files as the symbol library does. */
#ifndef ETAP_SYMBOLS_DWFL_H
#define ETAP_SYMBOLS_DWFL_H

#include <elfutils/libdwfl.h>

/* For find_debuginfo in Dwfl_Callbacks. Unlike libdwfl's own, it downloads nothing unasked. */
int sym_dwfl_find_debuginfo(Dwfl_Module *module, void **user_data, const char *module_name,
			    Dwarf_Addr base, const char *path, const char *link, GElf_Word checksum,
			    char **found_path);

#endif
