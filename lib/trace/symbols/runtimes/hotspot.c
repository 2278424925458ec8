// SPDX-License-Identifier: MIT
/*
 * The HotSpot JVM on x86-64. Its frames are all on the stack. The code cache tells what an address
 * is and how large its frame, so the JVM needs no flag and writes no map.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hotspot.h"

#define WORD sizeof(uint64_t)
#define MAX_SITES 100000
#define FORGET_AFTER NS_PER_S /* a class may be unloaded, and its memory used again */
#define SEARCHED_WORDS 16 /* for a return address, in a frame of unknown size */
#define MAX_STUB_FRAME 4096
#define PROLOGUE_BYTES 16

/* The first bytes of instructions. */
#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define SUB_RSP_SMALL "\x48\x83\xec"
#define SUB_RSP "\x48\x81\xec"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define MOV_RBP_RSP_OTHER "\x48\x89\xe5"
#define STORE_RBP_NEAR "\x48\x89\x6c\x24"
#define STORE_RBP "\x48\x89\xac\x24"

/* An interpreted frame, in words below its frame pointer; and the register of the same bytecode. */
enum {
	SLOT_CALLER_SP = 1,
	SLOT_METHOD = 3,
	SLOT_BYTECODE = 8,
	REGISTER_BYTECODE = 13,
};

static void *open_hotspot(struct sym_image *image, uint64_t bias)
{
	struct hotspot *jvm = calloc(1, sizeof(*jvm));

	if (jvm && image->machine != EM_X86_64)
		snprintf(jvm->lack, sizeof(jvm->lack),
			 "[no Java frames: they are read only on x86-64]");
	else if (jvm)
		hotspot_find_tables(image, bias, jvm->exports);
	return jvm;
}

static void forget(struct hotspot *jvm)
{
	map_free_with(&jvm->sites, free);
	intern_free(&jvm->interpreted);
}

static void close_hotspot(void *jvm)
{
	forget(jvm);
	free(jvm);
}

/* The JVM fills in its tables, makes its code cache, and then the stub by which it enters Java. */
static void follow_start(struct hotspot *jvm)
{
	struct hotspot_vm *vm = &jvm->vm;
	const char *missing = NULL;

	/* Pages that were read a moment ago may be from before each of those steps. */
	vm->memory->time = monotonic_ns();
	if (!jvm->has_layout)
		jvm->has_layout = hotspot_read_layout(vm, jvm->exports, &missing);
	if (jvm->has_layout && missing)
		snprintf(jvm->lack, sizeof(jvm->lack),
			 "[no Java frames: this JVM does not export %s]", missing);
	if (!jvm->has_layout || missing)
		return;
	jvm->call_stub_return = hotspot_word(vm, vm->layout.call_stub_return);
	vm->memory->time = monotonic_ns();
	vm->version = hotspot_u32(vm, vm->layout.version);
	hotspot_read_heaps(jvm);
}

static bool get_ready(struct hotspot *jvm, struct sym_memory *memory)
{
	jvm->vm.memory = memory;
	if (!jvm->call_stub_return && !jvm->lack[0] && memory->time > jvm->tried_at) {
		follow_start(jvm);
		jvm->tried_at = memory->time;
		jvm->error = memory->error;
	}
	if (!jvm->call_stub_return)
		return false;
	if (jvm->generation != memory->cache->generation ||
	    jvm->sites.count + jvm->interpreted.count > MAX_SITES) {
		forget(jvm);
		jvm->image = sym_image_named(memory->cache, SYM_JAVA);
		jvm->generation = jvm->image ? memory->cache->generation : 0;
	}
	if (memory->time > jvm->forget_at) {
		intern_free(&jvm->interpreted);
		jvm->forget_at = memory->time + FORGET_AFTER;
	}
	return jvm->image;
}

/* Returns to the address at @slot if that can be a return into Java. The caller's fp is below it. */
static bool try_return(struct hotspot *jvm, struct sym_walk *walk, uint64_t slot, bool fp_is_saved)
{
	uint64_t pc, fp = walk->value[walk->machine->fp];
	const struct hotspot_site *site =
		sym_walk_load(walk, slot, &pc) ? hotspot_site_at(jvm, pc, true) : NULL;

	if (!site || !site->follows_call || (fp_is_saved && !sym_walk_load(walk, slot - WORD, &fp)))
		return false;
	walk->pc = pc;
	walk->value[walk->machine->sp] = slot + WORD;
	walk->value[walk->machine->fp] = fp;
	return true;
}

static bool guess_return(struct hotspot *jvm, struct sym_walk *walk, uint64_t from)
{
	const uint64_t sp = walk->value[walk->machine->sp], fp = walk->value[walk->machine->fp];

	walk->flags |= SYM_STACK_GUESSED;
	for (uint64_t slot = from; slot < from + SEARCHED_WORDS * WORD; slot += WORD)
		if (try_return(jvm, walk, slot, slot > sp && (from > sp || slot == fp + WORD)))
			return true;
	return from == sp && fp - sp < MAX_STUB_FRAME && try_return(jvm, walk, fp + WORD, true);
}

static bool is_at(const struct hotspot_site *site, const char *instruction)
{
	return !memcmp(site->code, instruction, strlen(instruction));
}

/* Before it returns, a method asks whether the JVM wants it to stop. */
static bool is_leaving(const struct hotspot_site *site)
{
	static const struct {
		const char *instruction;
		unsigned int return_at; /* if the instruction is not enough to tell */
	} last[] = {
		{ "\xc3", 0 }, /* ret */
		{ "\x49\x3b\xa7", 0 }, /* cmp rsp, [r15 + N] */
		{ "\x49\x3b\x67", 0 }, /* the same, with a small N */
		{ "\x0f\x87", 6 }, /* ja */
		{ "\x4d\x8b\x97", 10 }, /* before JDK 16: mov r10, [r15 + N] */
		{ "\x41\x85\x02", 3 }, /* and then: test [r10], eax */
	};

	for (size_t i = 0; i < sizeof(last) / sizeof(*last); i++)
		if (is_at(site, last[i].instruction))
			return !last[i].return_at || site->code[last[i].return_at] == 0xc3;
	return false;
}

/*
 * How many bytes of its frame are there before the instruction at @site. A frame is built by
 * "mov [rsp - N], eax; push rbp; sub rsp, N", or by "sub rsp, N; mov [rsp + N], rbp". It is given up
 * by "add rsp, N; pop rbp".
 */
static uint32_t built_bytes(const struct hotspot_site *site)
{
	const bool is_early = site->past_entry < PROLOGUE_BYTES;

	if (site->past_entry <= 0 || is_at(site, PUSH_RBP) || is_leaving(site))
		return WORD;
	if (is_at(site, POP_RBP) ||
	    (is_early && (is_at(site, SUB_RSP_SMALL) || is_at(site, SUB_RSP) ||
			  is_at(site, MOV_RBP_RSP) || is_at(site, MOV_RBP_RSP_OTHER))))
		return 2 * WORD;
	return site->frame_bytes;
}

static bool step_by_size(struct hotspot *jvm, struct sym_walk *walk,
			 const struct hotspot_site *site)
{
	const uint64_t sp = walk->value[walk->machine->sp];
	const uint32_t bytes = walk->exact ? built_bytes(site) : site->frame_bytes;
	const bool is_saving_fp = walk->exact && site->past_entry < PROLOGUE_BYTES &&
				  (is_at(site, STORE_RBP_NEAR) || is_at(site, STORE_RBP));

	if (bytes && try_return(jvm, walk, sp + bytes - WORD, bytes > WORD && !is_saving_fp))
		return true;
	/* Code may push a few words more for a while, and only a stub's frame has no size. */
	if (bytes && !walk->in_generated_code && guess_return(jvm, walk, sp + bytes))
		return true;
	return (!bytes || walk->exact) && guess_return(jvm, walk, sp);
}

/* Returns the offset of the name, or 0 if @pointer is not in the bytecode of @method. */
static uint64_t name_interpreted(struct hotspot *jvm, uint64_t method, uint64_t pointer)
{
	const uint64_t key[] = { method, pointer };
	uint32_t id = intern_find(&jvm->interpreted, key, sizeof(key)), length;
	struct hotspot_scope scope = { method, HOTSPOT_NO_INDEX };
	uint64_t bytecode, offset;

	if (id)
		return *intern_value(&jvm->interpreted, id);
	bytecode = hotspot_bytecode(&jvm->vm, method, &length);
	/* A native method has none, and the interpreter's pointer is then null or at its start. */
	if (length ? pointer - bytecode >= length : pointer && pointer != bytecode)
		return 0;
	if (length)
		scope.index = (uint32_t)(pointer - bytecode);
	offset = hotspot_name(&jvm->vm, jvm->image, &scope, 1);
	id = offset ? intern_add(&jvm->interpreted, key, sizeof(key)) : 0;
	if (id)
		*intern_value(&jvm->interpreted, id) = offset;
	return offset;
}

static bool step_interpreted(struct hotspot *jvm, struct sym_walk *walk, struct sym_place *place)
{
	const uint64_t sp = walk->value[walk->machine->sp], fp = walk->value[walk->machine->fp];
	uint64_t method, saved, caller_sp, offset = 0;

	if (fp < sp || fp % WORD)
		return walk->exact && guess_return(jvm, walk, sp);
	if (sym_walk_load(walk, fp - SLOT_METHOD * WORD, &method) &&
	    sym_walk_load(walk, fp - SLOT_BYTECODE * WORD, &saved) &&
	    fp - SLOT_BYTECODE * WORD >= sp) {
		/* The frame's copy of the pointer is only as new as its latest call. */
		if (!walk->in_generated_code)
			offset = name_interpreted(jvm, method, walk->value[REGISTER_BYTECODE]);
		/* The interpreter is between two methods, and this frame may be of an outer one. */
		if (!offset && walk->exact)
			walk->flags |= SYM_STACK_GUESSED;
		offset = offset ?: name_interpreted(jvm, method, saved);
	}
	place->offset = offset ?: place->offset;
	if (!try_return(jvm, walk, fp + WORD, true))
		return walk->exact && guess_return(jvm, walk, sp);
	/* The frame's local variables extend that of its caller. */
	if (sym_walk_load(walk, fp - SLOT_CALLER_SP * WORD, &caller_sp) && caller_sp > fp)
		walk->value[walk->machine->sp] = caller_sp;
	return true;
}

/* The stub through which native code calls Java has a frame pointer. */
static bool step_out_of_java(struct sym_walk *walk)
{
	const uint64_t fp = walk->value[walk->machine->fp];

	if (fp < walk->value[walk->machine->sp] || !sym_walk_load(walk, fp + WORD, &walk->pc))
		return false;
	walk->value[walk->machine->sp] = fp + 2 * WORD;
	return sym_walk_load(walk, fp, &walk->value[walk->machine->fp]);
}

static enum sym_step step(void *state, struct sym_walk *walk, struct sym_place *place)
{
	struct hotspot *jvm = state;
	const struct hotspot_site *site, *original;
	uint64_t pc;
	bool stepped;

	if (!get_ready(jvm, &walk->memory) || !hotspot_heap_of(jvm, walk->pc))
		return SYM_STEP_NOT_MINE;
	site = hotspot_site_at(jvm, walk->pc, !walk->exact);
	*place = (struct sym_place){ jvm->image, site ? site->offset : 0 };
	if (!site)
		return SYM_STEP_STUCK;
	if (site->is_deoptimized &&
	    sym_walk_load(walk, walk->value[walk->machine->sp] + site->original_pc, &pc) &&
	    (original = hotspot_site_at(jvm, pc, true)) && original->blob == site->blob)
		place->offset = original->offset;
	if (walk->pc == jvm->call_stub_return)
		stepped = step_out_of_java(walk);
	else if (site->kind == SITE_INTERPRETER)
		stepped = step_interpreted(jvm, walk, place);
	else
		stepped = step_by_size(jvm, walk, site);
	return stepped ? SYM_STEP_TAKEN : SYM_STEP_STUCK;
}

static const char *finish(void *state, struct sym_walk *walk)
{
	const struct hotspot *jvm = state;
	bool lacks_names = false;

	for (size_t i = 0; i < walk->count; i++)
		lacks_names |= walk->places[i].image && !walk->places[i].offset &&
			       !strcmp(walk->places[i].image->path, SYM_JIT);
	if (!lacks_names || jvm->lack[0])
		return lacks_names ? jvm->lack : NULL;
	if (jvm->error == EPERM)
		return "[no Java frames: there is no right to read the process's memory]";
	return jvm->error == ESRCH ? "[no Java frames: the process had ended]" : NULL;
}

const struct sym_runtime sym_hotspot = {
	.files = (const char *const[]){ "libjvm.so", NULL },
	.symbol = "gHotSpotVMStructs",
	.open = open_hotspot,
	.close = close_hotspot,
	.step = step,
	.finish = finish,
};
