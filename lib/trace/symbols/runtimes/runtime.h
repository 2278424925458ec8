/* SPDX-License-Identifier: MIT */
/* The interface through which a language's runtime puts its own frames into a walk of the stack. */
#ifndef ETAP_SYMBOLS_RUNTIME_H
#define ETAP_SYMBOLS_RUNTIME_H

#include "trace/symbols/internal.h"

/* The memory of a running process, as it is at some moment not before @time. */
struct sym_memory {
	struct sym_cache *cache;
	pid_t pid;
	uint64_t time;
	int error; /* of the latest read that failed */
};

/* One thread's stack while it is walked. */
struct sym_walk {
	const struct sym_thread *thread;
	const struct sym_machine *machine;
	struct sym_memory memory;
	uint64_t pc, value[SYM_REGISTERS]; /* of the frame that is next */
	bool exact; /* @pc is no return address */
	bool in_generated_code; /* a runtime has stepped, so only sp and fp are still right */
	unsigned int flags; /* SYM_STACK_* */
	struct sym_place *places;
	uint64_t *ends; /* of each place's frame: its caller's stack pointer, or 0 if not known */
	size_t count, max;
};

enum sym_step {
	SYM_STEP_NOT_MINE,
	SYM_STEP_TAKEN,
	SYM_STEP_STUCK, /* the frame has its place, but its caller was not found */
};

struct sym_runtime {
	/* The names of its files start with one of these. A program of any name may also hold it. */
	const char *const *files;
	/* Only the runtime's own file defines this dynamic symbol. */
	const char *symbol;
	/* Returns the state for one process, which has @image @bias above where it was linked. */
	void *(*open)(struct sym_image *image, uint64_t bias);
	void (*close)(void *state);
	/* If the next frame is of the runtime's generated code, names it and goes on to its caller. */
	enum sym_step (*step)(void *state, struct sym_walk *walk, struct sym_place *place);
	/* Changes the places of a finished walk. Returns NULL, or why the runtime's own are missing. */
	const char *(*finish)(void *state, struct sym_walk *walk);
};

extern const struct sym_runtime sym_python, sym_hotspot;

/* ---- runtimes.c ---- */

/* Both go by the name alone. */
bool sym_is_runtime_file(const char *path);
bool sym_is_program_file(const char *path);
/* Opens the runtime that the image at @address holds, if it does and is the first such. */
void sym_runtimes_notice(struct sym_runtimes *runtimes, struct sym_place place, uint64_t address);
void *sym_runtimes_state(const struct sym_runtimes *runtimes, const struct sym_runtime *runtime);
enum sym_step sym_runtimes_step(struct sym_runtimes *runtimes, struct sym_walk *walk,
				struct sym_place *place);
void sym_runtimes_finish(struct sym_runtimes *runtimes, struct sym_walk *walk);
/* With one reference; NULL without memory. */
struct sym_runtimes *sym_runtimes_new(void);
/* Sets *@runtimes to NULL. It may be that already. */
void sym_runtimes_put(struct sym_runtimes **runtimes);
bool sym_runtimes_any(const struct sym_runtimes *runtimes);
/* Where each of the dynamic symbols @names is linked; 0 for one that the image does not define. */
void sym_find_exports(const struct sym_image *image, const char *const *names, size_t count,
		      uint64_t *addresses);

/* ---- memory.c ---- */

bool sym_memory_read(struct sym_memory *memory, uint64_t address, void *out, size_t size);
/* An unsigned number of @size bytes; 0 if it cannot be read. */
uint64_t sym_memory_number(struct sym_memory *memory, uint64_t address, size_t size);
/* A longer string is cut. "" if it cannot be read. */
void sym_memory_string(struct sym_memory *memory, uint64_t address, char *out, size_t room);

/* ---- go.c ---- */

/* Ends a walk whose last place is Go's, and whose callers are not in the copy of the stack. */
void sym_go_follow_frame_pointers(struct sym_space *space, struct sym_walk *walk);

/* ---- ../unwind.c ---- */

/* A word of the thread's stack. */
bool sym_walk_load(const struct sym_walk *walk, uint64_t address, uint64_t *word);

#endif
