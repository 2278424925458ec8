// SPDX-License-Identifier: MIT
/* Answers libdwfl's requests for debug files. */
#include "trace/symbols/dwfl.h"

#include <fcntl.h>
#include <unistd.h>

#include "internal.h"

/* Once libdwfl has a module's debug file, it asks again for the one that dwz shares among many. */
static const struct sym_elf *find_wanted(Dwfl_Module *module, struct sym_image *image)
{
	Dwarf_Addr bias;

	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	if (bias == (Dwarf_Addr)-1) {
		sym_find_debug_file(image);
		return &image->debug;
	}
	sym_find_shared_debug_file(image, dwfl_module_getdwarf(module, &bias));
	return &image->shared_debug;
}

int sym_dwfl_find_debuginfo(Dwfl_Module *module, void **user_data __attribute__((unused)),
			    const char *module_name __attribute__((unused)),
			    Dwarf_Addr base __attribute__((unused)), const char *path,
			    const char *link __attribute__((unused)),
			    GElf_Word checksum __attribute__((unused)),
			    char **found_path __attribute__((unused)))
{
	const struct sym_elf *wanted;
	struct sym_cache *cache;
	struct sym_image *image;
	int found = -1;

	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &path, NULL);
	cache = path ? sym_cache_new() : NULL;
	image = cache ? sym_image_find(cache, path, NULL) : NULL;
	wanted = image ? find_wanted(module, image) : NULL;
	if (wanted && wanted->elf)
		found = fcntl(wanted->fd, F_DUPFD_CLOEXEC, 3);
	sym_cache_free(cache);
	return found;
}
