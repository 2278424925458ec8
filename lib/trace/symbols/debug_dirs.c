// SPDX-License-Identifier: MIT
/* The folders of --debug-dir. They stand apart so that reading options does not link libdw. */
#include <errno.h>

#include "internal.h"

struct intern sym_debug_dirs;

int sym_add_debug_dir(const char *dir)
{
	return intern_string(&sym_debug_dirs, dir) ? 0 : -ENOMEM;
}
