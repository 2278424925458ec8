/* SPDX-License-Identifier: MIT */
/* The machine code of a file that is to be probed, and the rules of its processor. */
#ifndef ETAP_CAPTURE_UPROBES_CODE_H
#define ETAP_CAPTURE_UPROBES_CODE_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

#include "bpf/uprobes.h"

struct range {
	uint64_t start, end;
};

static inline bool range_has(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* ---- registers.c ---- */

/* How functions are called. Registers are given as in struct probe_source. */
struct convention {
	unsigned int machine;
	bool go;
	uint8_t word; /* in bytes */
	uint8_t popped; /* bytes of the return address, if a call leaves that on the stack */
	uint8_t first_on_stack; /* the offset of the first argument there, at the function's start */
	uint8_t nr_registers; /* that carry arguments */
	uint16_t ip, sp, result, link, goroutine;
	uint16_t registers[16];
};

/* NULL if this machine cannot run such code. */
const struct convention *convention_of(unsigned int machine, bool go);
/* These give PROBE_NO_REGISTER for all but the general registers. */
uint16_t register_by_number(const struct convention *rules, unsigned int dwarf_number);
uint16_t register_by_name(const char *name, size_t length);
/* Whether a call of a C function can pass anything in it. */
bool register_may_carry_argument(const struct convention *rules, uint16_t offset);

static inline struct probe_source in_register(uint16_t offset, unsigned int size)
{
	return (struct probe_source){ .base = offset, .index = PROBE_NO_REGISTER, .size = size };
}

static inline struct probe_source in_memory(uint16_t base, int64_t offset, unsigned int size)
{
	struct probe_source source = in_register(base, size);

	source.constant = offset;
	source.in_memory = true;
	return source;
}

/* ---- code.c ---- */

/* Addresses are those of the module. */
struct code {
	Dwfl_Module *module;
	Elf *elf;
	Dwarf_Addr bias;
	const struct convention *rules;
	bool has_landing_pads; /* code that only an exception or a recovered panic leads to */
	bool has_shadow_stack; /* it is marked as fit to run with one */
};

/* False if this machine cannot run the file. */
bool code_open(struct code *code, Dwfl_Module *module);
/* The bytes from @address to the end of its segment, or NULL. @offset, in the file, may be NULL. */
const uint8_t *code_bytes(const struct code *code, uint64_t address, size_t *size,
			  uint64_t *offset);
bool code_section(const struct code *code, const char *name, struct range *range);
bool code_is_plt(const struct code *code, uint64_t address);
/* The function whose symbol covers @address; empty if there is none. */
struct range code_function_at(const struct code *code, uint64_t address);

enum frame_state {
	FRAME_UNKNOWN,
	FRAME_ABSENT, /* the stack is as it was at the function's start */
	FRAME_PRESENT,
};

enum frame_state code_frame_at(const struct code *code, uint64_t address);

/* ---- instruction.c ---- */

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to the target, or to the next instruction */
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct instruction {
	enum flow flow;
	uint64_t next;
	uint64_t target; /* 0 unless it is direct */
	struct probe_source indirect_target; /* unknown if it cannot be read */
	uint64_t written; /* a bit for each general register that it changes: its offset / 8 */
	bool takes_probe; /* the kernel runs it rightly under a breakpoint */
	bool looks_like_data; /* no compiler emits it in a program's code */
};

bool instruction_decode(const struct code *code, uint64_t address, struct instruction *instruction);
/* A quick test for scanning: where the @size bytes would call, if an instruction began there; or 0. */
uint64_t instruction_call_target(const uint8_t *bytes, size_t size, uint64_t address);

#endif
