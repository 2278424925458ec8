/* SPDX-License-Identifier: MIT */
/* What the files of the symbol library share. */
#ifndef ETAP_SYMBOLS_INTERNAL_H
#define ETAP_SYMBOLS_INTERNAL_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "trace/clock.h"
#include "trace/intern.h"
#include "trace/offload.h"
#include "trace/symbols/symbols.h"

#define SYM_BUILD_ID_MAX 64

/* ---- ranges.c: address ranges, of which a later one replaces an earlier one ---- */

/* What lies in a range. The pieces of a split range, and forked spaces, share it. */
struct sym_content {
	unsigned int references;
	struct sym_image *registered; /* a registered image */
	struct sym_image *image; /* the cache's, and valid only in this generation of it */
	uint64_t generation;
	pid_t failed_for; /* the process through which the file was not found */
	uint64_t device, inode;
	int64_t mapped_at;
	char text[]; /* a path, or the name of generated code */
};

struct sym_range {
	uint64_t start, end, offset;
	struct sym_content *content;
};

struct sym_ranges {
	struct sym_range *at;
	size_t count, capacity;
};

/* Returns the new content, or NULL without memory. A NULL @text only clears the range. */
struct sym_content *sym_ranges_put(struct sym_ranges *ranges, uint64_t start, uint64_t size,
				   uint64_t offset, const char *text);
const struct sym_range *sym_ranges_find(const struct sym_ranges *ranges, uint64_t address);
int sym_ranges_copy(struct sym_ranges *to, const struct sym_ranges *from);
void sym_ranges_free(struct sym_ranges *ranges);

/* ---- table.c: named or numbered spans, sorted once and then searched ---- */

struct sym_span {
	uint64_t start;
	uint64_t what; /* an offset into the table's names, or a DIE's offset */
	uint32_t size; /* 0: up to the next span */
	uint32_t rank; /* of spans that start together, the lowest wins */
};

struct sym_table {
	struct sym_span *at;
	size_t count, capacity;
	char *names;
	size_t names_size, names_capacity;
};

int sym_table_add(struct sym_table *table, struct sym_span span);
int sym_table_add_name(struct sym_table *table, uint64_t start, uint64_t size, const char *name,
		       bool global);
void sym_table_sort(struct sym_table *table);
const struct sym_span *sym_table_find(const struct sym_table *table, uint64_t address);
void sym_table_free(struct sym_table *table);

/* ---- go.c ---- */

struct sym_go {
	const unsigned char *bytes; /* libelf's copy of the table */
	size_t size;
	uint8_t word, entry_size, quantum; /* of a pointer, a function's entry, an instruction */
	uint64_t names, units, files, values; /* where these parts start */
	struct sym_table functions;
};

void sym_go_load(struct sym_image *image);
/* Fills in what @frame still lacks. */
void sym_go_name(const struct sym_go *go, uint64_t address, enum sym_detail detail,
		 struct sym_frame *frame);

/* Whether the table is there. It lasts as @elf does; sym_table_free() its functions. */
bool sym_go_read(struct sym_go *go, Elf *elf);
/* The name of the function at @address, and how far its stack pointer is below that at its entry. */
const char *sym_go_frame(const struct sym_go *go, uint64_t address, int32_t *depth);

/* ---- image.c ---- */

struct sym_segment {
	uint64_t offset, address, size;
};

struct sym_elf {
	int fd;
	Elf *elf; /* NULL if there is no such file, and @fd then means nothing */
};

struct sym_image {
	struct sym_cache *cache;
	unsigned int references;
	char *path, *key;
	char build_id[2 * SYM_BUILD_ID_MAX + 1];
	bool kernel;

	struct sym_elf file;
	struct stat status;
	pid_t seen_in; /* a process under whose root its debug files may lie */
	unsigned int machine;
	uint64_t entry;
	struct sym_segment *segments;
	size_t segment_count;

	bool cfi_tried;
	Elf *cfi_elf;
	Dwarf_CFI *cfi;
	struct sym_go go_cfi; /* Go's own table, read through @cfi_elf */
	size_t cfi_bytes;
	struct intern rules; /* offset -> number of its rule in the cache */

	bool symbols_tried, dwarf_tried;
	struct sym_table symbols, starts, units;
	struct sym_go go;
	struct sym_elf debug, shared_debug;
	Dwarf *dwarf, *shared_dwarf;
	struct intern functions; /* a unit's offset -> the table of its functions */
	struct intern names; /* demangled names and whole paths */

	struct intern generated; /* offset -> number in @names; for JIT and BPF code */
	struct intern sources; /* offset -> number in @chains; for the frames of runtimes */
	struct intern chains; /* runs of struct sym_frame, whose texts are in @names */

	bool runtime_tried;
	unsigned int runtimes; /* a bit for each that it holds */
};

struct sym_cache {
	uint64_t generation;
	struct intern images; /* identity -> image, with a reference */
	struct intern by_inode; /* a mapping's device and inode -> one of @images */
	struct intern rules;
	size_t cfi_bytes;
	uint64_t max_dwarf;
	struct sym_page *pages; /* copies of processes' memory */
};

/* An image without a file, with one reference. */
struct sym_image *sym_image_new(struct sym_cache *cache, const char *path, const char *key);
/* The cache's image without a file that is called @path. */
struct sym_image *sym_image_named(struct sym_cache *cache, const char *path);
struct sym_image *sym_image_vdso(struct sym_cache *cache);
/* The place of generated code called @name, in the image called @path. */
struct sym_place sym_generated(struct sym_cache *cache, const char *path, const char *name);
/* Returns the offset, in an image without a file, that sym_name() gives these frames for; or 0. */
uint64_t sym_add_source(struct sym_image *image, const struct sym_frame *frames, size_t count);
bool sym_image_address(const struct sym_image *image, uint64_t offset, uint64_t *address);
/* False once the file has been written to since it was opened, and while its server hangs. */
bool sym_image_intact(const struct sym_image *image);
/* Takes over @fd, also when it fails. */
bool sym_elf_open(struct sym_elf *file, int fd, Elf_Cmd how);
void sym_elf_close(struct sym_elf *file);
Elf_Scn *sym_elf_section(Elf *elf, const char *name, GElf_Shdr *header);
void sym_elf_build_id(Elf *elf, char hex[2 * SYM_BUILD_ID_MAX + 1]);
void sym_hex(const void *bytes, size_t size, char hex[2 * SYM_BUILD_ID_MAX + 1]);

/* ---- space.c ---- */

#define SYM_RUNTIMES 2

struct sym_runtimes {
	unsigned int references;
	void *states[SYM_RUNTIMES]; /* NULL for one that the process lacks */
};

/* NULL without memory. */
struct sym_runtimes *sym_space_runtimes(struct sym_space *space);
struct sym_cache *sym_space_cache(const struct sym_space *space);
pid_t sym_space_pid(const struct sym_space *space);

/* ---- open.c ---- */

/*
 * Opens a regular file for reading, under the root of @pid, or under our own if that is 0.
 * @subject is what offload.h is to blame if that hangs.
 */
int sym_open_under(uint64_t subject, pid_t pid, const char *path, bool follow_last,
		   struct stat *status);

/* ---- files.c, debug_dirs.c ---- */

extern struct intern sym_debug_dirs;

/* The CRC-32 of a part of a file, or of as much of it as there is. */
unsigned long sym_checksum(int fd, off_t from, off_t to);
void sym_find_debug_file(struct sym_image *image);
/* Finds the file of debug data shared among images. False if one is needed and missing. */
bool sym_find_shared_debug_file(struct sym_image *image, Dwarf *dwarf);

/* ---- download.c ---- */

/* @kind is "debuginfo" or "executable". Returns a descriptor, or -1. */
int sym_download(const char *kind, const char *build_id);

/* ---- names.c, lines.c ---- */

const char *sym_keep(struct sym_image *image, const char *text);
const char *sym_demangle(struct sym_image *image, const char *name);
size_t sym_lines(struct sym_image *image, uint64_t address,
		 struct sym_frame frames[SYM_MAX_INLINED]);
void sym_lines_unload(struct sym_image *image);

/* ---- jit.c ---- */

struct sym_jit {
	struct sym_ranges code;
	uint64_t inode;
	off_t read_to;
	struct timespec changed; /* the file's, when it was last compared in full */
	unsigned long checksum, tail_checksum; /* of all that was read, and of its last part */
	uint64_t next_look, next_comparison; /* ns */
};

const char *sym_jit_find(struct sym_jit *jit, pid_t pid, uint64_t address);

/* ---- cfi.c ---- */

#define SYM_BASE_CFA 0xff

/* A value is its base plus @offset; with @load, the word there plus @add. */
struct sym_value {
	uint8_t target, base, load, add;
	int32_t offset;
};

enum sym_rule_kind {
	SYM_RULE_NONE,
	SYM_RULE_ROOT,
	SYM_RULE_CALL,
	SYM_RULE_SIGNAL,
	SYM_RULE_GO, /* a call; but where it fails, frame pointers are known to lead on */
	SYM_RULE_GO_SWITCH, /* the function changes stacks, so only frame pointers do */
	SYM_RULE_GO_SIGNAL, /* likewise; the function that a signal handler returns to starts next */
};

/* How to get from a frame to its caller's. */
struct sym_rule {
	uint16_t kind, count;
	struct sym_value cfa, pc;
	struct sym_value saved[SYM_REGISTERS];
};

struct sym_machine {
	uint8_t word, sp, fp, registers;
	bool link_register;
};

const struct sym_machine *sym_machine(bool compat);
/* Only the first @count of the rule's saved registers are there. NULL: no rule is known. */
const struct sym_rule *sym_rule_at(struct sym_place place, const struct sym_machine *machine);
void sym_cfi_unload(struct sym_image *image);

/* ---- runtimes/go.c ---- */

/* The rule that Go's own table gives for @address. */
enum sym_rule_kind sym_go_rule(const struct sym_go *go, const struct sym_machine *machine,
			       uint64_t address, struct sym_rule *rule);

/* Interning tables keep a pointer in a key's word. */
static inline void **sym_pointer(const struct intern *table, uint32_t id)
{
	return (void **)intern_value(table, id);
}

#endif
