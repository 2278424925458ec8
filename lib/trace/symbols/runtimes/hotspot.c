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
#include "trace/map.h"

#define WORD sizeof(uint64_t)
#define MAX_HEAPS 8
#define MAX_SITES 100000
#define FORGET_AFTER (30 * NS_PER_S) /* a class may be unloaded, and its memory used again */
#define FREE_SEGMENT 0xff
#define MAX_MAP_HOPS 1024
#define SEARCHED_WORDS 16 /* for a return address, in a frame of unknown size */
#define MAX_STUB_FRAME 4096

/* An interpreted frame, in words below its frame pointer; and the register of the same bytecode. */
enum {
	SLOT_CALLER_SP = 1,
	SLOT_METHOD = 3,
	SLOT_BYTECODE = 8,
	REGISTER_BYTECODE = 13,
};

struct heap {
	uint64_t low, high, map;
	unsigned int shift;
};

enum site_kind {
	SITE_NONE,
	SITE_INTERPRETER,
	SITE_COMPILED,
	SITE_STUB,
};

/* What is known of one address in the code cache. */
struct site {
	enum site_kind kind;
	uint64_t blob, checked_at;
	uint32_t id; /* of the compilation */
	uint32_t frame_bytes;
	uint64_t offset; /* of its name, in the image */
	bool follows_call;
	bool is_deoptimized; /* it is a handler's; the true one is this far into the frame: */
	uint32_t original_pc;
	uint8_t code[8]; /* the instructions there */
	int64_t past_entry;
};

struct hotspot {
	struct hotspot_vm vm;
	uint64_t exports[HOTSPOT_EXPORTS];
	bool has_layout;
	char lack[128]; /* why it has no frames at all, or "" */
	struct heap heaps[MAX_HEAPS];
	size_t heap_count;
	uint64_t call_stub_return; /* 0 until the JVM has started */
	uint64_t tried_at; /* when that was last looked at */
	int error; /* of that look */

	struct map sites; /* by twice the address, plus 1 for a return address */
	struct intern interpreted; /* a method and a pointer into its bytecode -> offset in @image */
	struct sym_image *image;
	uint64_t generation, forget_at; /* until when those three are valid */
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

static void read_heaps(struct hotspot *jvm)
{
	const struct hotspot_vm *vm = &jvm->vm;
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t array = hotspot_word(vm, layout->heaps);
	const uint64_t list = hotspot_word(vm, array + layout->array_data);
	const uint32_t count = hotspot_u32(vm, array + layout->array_length);

	for (jvm->heap_count = 0; jvm->heap_count < count && jvm->heap_count < MAX_HEAPS;) {
		const uint64_t heap = hotspot_word(vm, list + jvm->heap_count * WORD);

		jvm->heaps[jvm->heap_count++] = (struct heap){
			hotspot_word(vm, heap + layout->heap_memory + layout->space_low),
			hotspot_word(vm, heap + layout->heap_memory + layout->space_high),
			hotspot_word(vm, heap + layout->heap_map + layout->space_low),
			hotspot_u32(vm, heap + layout->heap_shift) % 32,
		};
	}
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
	read_heaps(jvm);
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
	if (jvm->generation != memory->cache->generation || memory->time > jvm->forget_at ||
	    jvm->sites.count + jvm->interpreted.count > MAX_SITES) {
		forget(jvm);
		jvm->image = sym_image_named(memory->cache, SYM_JAVA);
		jvm->generation = jvm->image ? memory->cache->generation : 0;
		jvm->forget_at = memory->time + FORGET_AFTER;
	}
	return jvm->image;
}

static const struct heap *heap_of(const struct hotspot *jvm, uint64_t address)
{
	for (size_t i = 0; i < jvm->heap_count; i++)
		if (address >= jvm->heaps[i].low && address < jvm->heaps[i].high)
			return &jvm->heaps[i];
	return NULL;
}

/* A heap's map says for each segment how many to go back, towards the first of its block. */
static uint64_t find_blob(const struct hotspot_vm *vm, const struct heap *heap, uint64_t address)
{
	uint64_t segment = (address - heap->low) >> heap->shift, block;
	uint8_t back = 1;

	for (size_t hops = 0; back; segment -= back)
		if (!sym_memory_read(vm->memory, heap->map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment || ++hops > MAX_MAP_HOPS)
			return 0;
	block = heap->low + (segment << heap->shift);
	return hotspot_u8(vm, block + vm->layout.block_used) ? block + vm->layout.block_size : 0;
}

/* call with an offset, or through a register */
static bool is_after_call(const struct hotspot_vm *vm, uint64_t pc)
{
	return hotspot_u8(vm, pc - 5) == 0xe8 || (hotspot_u16(vm, pc - 2) & 0xf8ff) == 0xd0ff;
}

static void describe_compiled(struct hotspot *jvm, struct site *site, uint64_t pc, bool is_return)
{
	const struct hotspot_vm *vm = &jvm->vm;
	struct hotspot_scope scopes[SYM_MAX_INLINED];
	bool is_listed;
	const size_t count = hotspot_scopes(vm, site->blob, pc, is_return, scopes, &is_listed);

	site->kind = SITE_COMPILED;
	site->offset = hotspot_name(vm, jvm->image, scopes, count);
	site->past_entry = (int64_t)(pc - hotspot_entry(vm, site->blob));
	site->is_deoptimized = is_return && !is_listed &&
			       pc >= site->blob + hotspot_u32(vm, site->blob + vm->layout.code_stubs);
	site->original_pc = hotspot_u32(vm, site->blob + vm->layout.code_original_pc);
	site->follows_call |= site->is_deoptimized;
}

static void describe(struct hotspot *jvm, struct site *site, uint64_t pc, bool is_return)
{
	const struct hotspot_vm *vm = &jvm->vm;
	char name[64];

	sym_memory_string(vm->memory, hotspot_word(vm, site->blob + vm->layout.blob_name), name,
			  sizeof(name));
	sym_memory_read(vm->memory, pc, site->code, sizeof(site->code));
	site->frame_bytes = hotspot_u32(vm, site->blob + vm->layout.blob_frame_size);
	site->frame_bytes = (int32_t)site->frame_bytes > 0 ? site->frame_bytes * WORD : 0;
	site->follows_call = is_after_call(vm, pc);
	site->past_entry = INT64_MAX;
	if (!strcmp(name, "nmethod") || !strcmp(name, "native nmethod")) {
		describe_compiled(jvm, site, pc, is_return);
	} else if (name[0]) {
		const char *shown = pc == jvm->call_stub_return ? "call_stub" : name;

		site->kind = strcmp(name, "Interpreter") ? SITE_STUB : SITE_INTERPRETER;
		site->follows_call |= site->kind == SITE_INTERPRETER;
		site->offset = sym_add_source(jvm->image, &(struct sym_frame){ .function = shown }, 1);
	}
}

/* Code is freed and other code takes its place, so each batch of samples checks anew. */
static const struct site *site_at(struct hotspot *jvm, uint64_t pc, bool is_return)
{
	const struct hotspot_vm *vm = &jvm->vm;
	const struct heap *heap = heap_of(jvm, pc);
	const uint64_t key = 2 * pc + is_return;
	struct site *site = heap ? map_get(&jvm->sites, key) : NULL;
	uint64_t blob;
	uint32_t id;

	if (!heap || (site && site->checked_at >= vm->memory->time))
		return site && site->kind ? site : NULL;
	if (!site) {
		site = calloc(1, sizeof(*site));
		if (!site || map_put(&jvm->sites, key, site)) {
			free(site);
			return NULL;
		}
	}
	blob = find_blob(vm, heap, pc);
	id = blob ? hotspot_u32(vm, blob + vm->layout.code_id) : 0;
	/* If nothing is there now, the code or its process has gone since the sample. */
	if (blob && (blob != site->blob || id != site->id)) {
		*site = (struct site){ .blob = blob, .id = id };
		describe(jvm, site, pc, is_return);
	}
	site->checked_at = monotonic_ns();
	return site->kind ? site : NULL;
}

/* Returns to the address at @slot if that can be a return into Java. The caller's fp is below it. */
static bool try_return(struct hotspot *jvm, struct sym_walk *walk, uint64_t slot, bool fp_is_saved)
{
	uint64_t pc, fp = walk->value[walk->machine->fp];
	const struct site *site = sym_walk_load(walk, slot, &pc) ? site_at(jvm, pc, true) : NULL;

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

static bool is_at(const struct site *site, const char *instruction)
{
	return !memcmp(site->code, instruction, strlen(instruction));
}

/*
 * A frame is built by "mov [rsp - N], eax; push rbp; sub rsp, N", or by "sub rsp, N; mov [rsp + N],
 * rbp". It ends with "add rsp, N; pop rbp; cmp rsp, [r15 + N]; ja; ret". Returns how many of its
 * bytes are there before the instruction at @site.
 */
static uint32_t built_bytes(const struct site *site)
{
	const bool is_early = site->past_entry < 16;

	if (site->past_entry <= 0 || is_at(site, "\x55") || is_at(site, "\xc3") ||
	    is_at(site, "\x49\x3b\xa7") || is_at(site, "\x49\x3b\x67") ||
	    (is_at(site, "\x0f\x87") && site->code[6] == 0xc3))
		return WORD;
	if (is_at(site, "\x5d") ||
	    (is_early && (is_at(site, "\x48\x83\xec") || is_at(site, "\x48\x81\xec") ||
			  is_at(site, "\x48\x8b\xec") || is_at(site, "\x48\x89\xe5"))))
		return 2 * WORD;
	return site->frame_bytes;
}

static bool step_by_size(struct hotspot *jvm, struct sym_walk *walk, const struct site *site)
{
	const uint64_t sp = walk->value[walk->machine->sp];
	const uint32_t bytes = walk->exact ? built_bytes(site) : site->frame_bytes;
	const bool is_saving_fp = walk->exact && site->past_entry < 16 &&
				  (is_at(site, "\x48\x89\x6c\x24") || is_at(site, "\x48\x89\xac\x24"));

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
	const struct site *site, *original;
	uint64_t pc;
	bool stepped;

	if (!get_ready(jvm, &walk->memory) || !heap_of(jvm, walk->pc))
		return SYM_STEP_NOT_MINE;
	site = site_at(jvm, walk->pc, !walk->exact);
	*place = (struct sym_place){ jvm->image, site ? site->offset : 0 };
	if (!site)
		return SYM_STEP_STUCK;
	if (site->is_deoptimized &&
	    sym_walk_load(walk, walk->value[walk->machine->sp] + site->original_pc, &pc) &&
	    (original = site_at(jvm, pc, true)) && original->blob == site->blob)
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
