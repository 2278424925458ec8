/* SPDX-License-Identifier: MIT */
/* What the collecting and the naming of stacks share. */
#ifndef ETAP_ANALYSIS_STACKS_STATE_H
#define ETAP_ANALYSIS_STACKS_STATE_H

#include "analysis/stacks/stacks.h"
#include "util/xtable.h"
#include "trace/symbols/symbols.h"

enum place_kind {
	PLACE_NOWHERE,
	PLACE_FILE,
	PLACE_KERNEL,
	PLACE_SOURCE,
	PLACE_CUT
};

/* A path is a run of these. */
struct place {
	uint64_t offset; /* in the file; otherwise an address */
	uint32_t name; /* one of files, of sources, or for the kernel of texts or 0 */
	uint32_t kind;
};

/* A frame of an interpreter or a JVM. All but the line are numbers of texts. */
struct source_frame {
	uint32_t function, file, image, line;
};

struct segment {
	uint64_t start, size, offset, bias;
	uint32_t file;
};

struct space {
	struct segment *segments;
	size_t count, capacity;
};

struct handle {
	const struct space *space;
	uint32_t path;
	bool settled; /* every frame was found in a file */
};

struct stacks {
	struct trace *trace;
	struct handle *handles;
	size_t nr_handles, capacity;
	struct map user; /* the library's id -> handle */
	struct intern addresses; /* kernel stacks and lone addresses -> handle */
	struct map spaces;
	struct intern paths;
	struct intern files; /* path, NUL, build id in hex -> its image, once opened */
	struct intern texts;
	struct intern sources; /* struct source_frame */
	struct map source_ids; /* the library's id -> one of those */
	const char *note; /* why a runtime's frames are missing */
	struct sym_cache *cache;
	const char *missing;
	uint32_t stripped; /* the first of files that lacked a function's name, or 0 */
	struct Dwfl *kernel;
	bool kernel_tried;
};

const struct segment *space_find(const struct space *space, uint64_t address);
const char *stacks_keep(struct stacks *stacks, const char *text);
void stacks_close_kernel(struct stacks *stacks);

#endif
