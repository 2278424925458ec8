/* SPDX-License-Identifier: MIT */
/*
 * Turns addresses into names, and stack memory into call chains.
 *
 * An address belongs to a space (one process) or to the kernel, and resolves to a place: an
 * image and an offset in it. A place means the same in every process, and can be named after
 * the process has gone. Nothing here is thread-safe: give each thread a cache of its own.
 */
#ifndef ETAP_SYMBOLS_H
#define ETAP_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct cpython_process;
struct cpython_stack;
struct sym_cache;
struct sym_image;
struct sym_space;
struct sym_kernel;

struct sym_place {
	struct sym_image *image; /* NULL if the address lies in nothing known */
	uint64_t offset; /* in the image's file */
};

/* ---- The cache owns the images, and keeps their files open. ---- */

struct sym_cache *sym_cache_new(void);
void sym_cache_free(struct sym_cache *cache);
/* Lets go of every image. Places found earlier stay valid only with a reference to their image. */
void sym_cache_trim(struct sym_cache *cache);
size_t sym_cache_images(const struct sym_cache *cache);
/* An image with more DWARF than this, unpacked, gets no lines or inlined calls. 0: no limit. */
void sym_cache_limit_dwarf(struct sym_cache *cache, uint64_t bytes);

/* ---- Where debug files are looked for, by every cache of the process ---- */

/* Here too, as in /usr/lib/debug; also under the name of the image or of its debug link. */
int sym_add_debug_dir(const char *dir);
/* Allows downloads from these servers through @program, etap-debuginfod, for @seconds in all. */
int sym_allow_downloads(const char *program, const char *urls, unsigned int seconds);

/* ---- Images ---- */

#define SYM_JIT "[jit]"
#define SYM_PYTHON "[python]"
#define SYM_JAVA "[java]"
/* A place in it is the outermost of its stack, and its name says why a runtime's frames are missing. */
#define SYM_NOTE "[note]"

/* The ELF file behind @fd, which stays the caller's. NULL if it is none. */
struct sym_image *sym_image_open(struct sym_cache *cache, int fd, const char *path);
/*
 * The image that lay at @path and had @build_id: there, in a debug folder or on a server. Only the
 * file at @path can have "", which means none, or NULL, which means any.
 */
struct sym_image *sym_image_find(struct sym_cache *cache, const char *path, const char *build_id);
struct sym_image *sym_image_get(struct sym_image *image);
void sym_image_put(struct sym_image *image);
/* A file's path, or "[kernel]", "[MODULE]", "[bpf]", "[vdso]", or one of the names above. */
const char *sym_image_path(const struct sym_image *image);
/* In hex; "" if the image has none. */
const char *sym_image_build_id(const struct sym_image *image);
/* Equal only for equal contents: the build id, or else the file's identity. */
const char *sym_image_key(const struct sym_image *image);
bool sym_image_is_kernel(const struct sym_image *image);
/* Whether it is SYM_PYTHON, SYM_JAVA or SYM_NOTE. */
bool sym_image_is_of_runtime(const struct sym_image *image);
/* Where the .text section is linked, how long it is, and where it lies in the file. */
int sym_image_text(struct sym_image *image, uint64_t *address, uint64_t *size, uint64_t *offset);
/* Frees the symbols and debug data that naming loaded, and with them the names it returned. */
void sym_image_unload(struct sym_image *image);

/* ---- Names ---- */

struct sym_frame {
	const char *function; /* demangled; NULL if unknown */
	const char *file; /* NULL if unknown */
	uint32_t line;
	uint64_t start; /* if @function is unknown: the offset at which it starts, else 0 */
};

#define SYM_MAX_INLINED 32

enum sym_detail {
	SYM_NO_NAMES, /* reads nothing from the file */
	SYM_FUNCTIONS, /* symbol tables only */
	SYM_LINES, /* also source lines and inlined calls */
};

/*
 * Fills @frames, innermost first: all but the last were inlined. Returns how many, at least 1.
 * The strings last as long as the image is loaded. For a return address, pass the place of the
 * address before it; sym_unwind() does that itself.
 */
size_t sym_name(struct sym_place place, enum sym_detail detail,
		struct sym_frame frames[SYM_MAX_INLINED]);
/* After sym_name(): whether code that the unwind table does not list may follow that function. */
bool sym_is_before_unlisted_code(struct sym_place place);

/* The variable that covers @address, as the image is linked, and how far into it; or NULL. */
const char *sym_variable(struct sym_image *image, uint64_t address, uint64_t *offset);

/* ---- Address spaces ---- */

struct sym_mapping {
	uint64_t start, size, offset;
	uint64_t device, inode; /* inode 0: unknown, so the path is believed */
	int64_t mapped_at; /* seconds of wall time, or 0: a file written later is refused */
	const char *path; /* as the process sees it; "" or "//anon" for JIT code */
};

/* The id under which /proc shows the memory and root of @pid, whose first thread may have ended. */
pid_t sym_live_thread(pid_t pid);
/* An empty space. Files are opened when first needed, under the root of @pid while it lives. */
struct sym_space *sym_space_new(struct sym_cache *cache, pid_t pid);
/* With the same @pid it is a copy, which shares what is known of the process's runtimes. */
struct sym_space *sym_space_fork(const struct sym_space *parent, pid_t pid);
void sym_space_free(struct sym_space *space);
/* Forgets every mapping, as exec does. */
void sym_space_clear(struct sym_space *space);
/* Replaces the mappings with those of /proc/PID/maps; keeps them if that fails. */
int sym_space_load(struct sym_space *space);
/* Adds an executable mapping, which replaces whatever it overlaps. */
int sym_space_map(struct sym_space *space, const struct sym_mapping *mapping);
#define SYM_MAX_REGISTERED 256
/* Says that @image lies at @start from its @offset on, whatever anonymous memory is there. */
int sym_space_register(struct sym_space *space, uint64_t start, uint64_t size, uint64_t offset,
		       struct sym_image *image);
/* Sets @address if the space has that @offset of @image mapped, and otherwise leaves it. */
void sym_space_locate(struct sym_space *space, const struct sym_image *image, uint64_t offset,
		      uint64_t *address);
struct sym_place sym_space_find(struct sym_space *space, uint64_t address);
/* Looks for a runtime in the program's own file, whatever its name. Otherwise only unwinding does. */
void sym_space_examine_program(struct sym_space *space);
/* The process's Python interpreter, if it has one of a known version. Cheap. */
const struct cpython_process *sym_space_python(struct sym_space *space);

/* ---- The kernel ---- */

/* Reads /proc/kallsyms. Without the right to see its addresses, places have no names. */
struct sym_kernel *sym_kernel_new(struct sym_cache *cache);
void sym_kernel_free(struct sym_kernel *kernel);
bool sym_kernel_has_names(const struct sym_kernel *kernel);
/* Notices modules that came or went. Call it before each batch of recent addresses; cheap. */
void sym_kernel_refresh(struct sym_kernel *kernel);
/* Adds generated code, such as a BPF program; a NULL @name removes it. */
void sym_kernel_code(struct sym_kernel *kernel, uint64_t start, uint64_t size, const char *name);
struct sym_place sym_kernel_find(struct sym_kernel *kernel, uint64_t address);

/* ---- Unwinding ---- */

#define SYM_REGISTERS 32

struct sym_registers {
	uint64_t pc;
	uint64_t value[SYM_REGISTERS]; /* by DWARF number; x86-64: 6 is rbp, 7 is rsp */
	bool compat; /* a 32-bit process */
};

/* Copies @size bytes of the thread's memory; false if they are not to be had. */
typedef bool sym_read_fn(void *context, uint64_t address, void *out, size_t size);

#define SYM_STACK_CUT 1u /* it does not reach the thread's first function */
#define SYM_STACK_GUESSED 2u /* a step had no unwind table, and followed the frame pointer */

#define SYM_MAX_DEPTH 512

/* All that is known of a thread at one moment. */
struct sym_thread {
	struct sym_registers registers;
	sym_read_fn *read;
	void *context;
	uint64_t time; /* by monotonic_ns() */
	bool is_asleep; /* it has not run since, so its Python frames can be read now */
	const struct cpython_stack *python; /* as they were taken then, or NULL */
	const char *python_lack; /* without them: the note for a Python process's stack, or NULL */
	/* The return addresses that the kernel found by frame pointers, also beyond a copied stack. */
	const uint64_t *returns;
	size_t return_count;
};

/* Fills @places, innermost first and with the frames of runtimes, and returns how many. */
size_t sym_unwind(struct sym_space *space, const struct sym_thread *thread,
		  struct sym_place *places, size_t max, unsigned int *flags);
/* Takes the Python frames of a sleeping thread whose stack pointer is @sp. False if it is no Python. */
bool sym_take_python(struct sym_space *space, uint64_t sp, struct cpython_stack *stack);

#endif
