// SPDX-License-Identifier: MIT
/* Decodes one instruction: where it leads, and whether it can take a breakpoint. */
#include <string.h>

#include "capture/uprobes/code.h"

#ifdef __x86_64__

#include <Zydis/Zydis.h>

#define CALL_OPCODE 0xe8
#define CALL_LENGTH 5

static uint16_t offset_of(ZydisRegister which)
{
	const char *name = ZydisRegisterGetString(which);

	return name ? register_by_name(name, strlen(name)) : PROBE_NO_REGISTER;
}

static bool is_for_the_kernel(const ZydisDecodedInstruction *decoded)
{
	return decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
	       decoded->meta.category == ZYDIS_CATEGORY_IO ||
	       decoded->meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
}

/*
 * Linux refuses the prefixes below, and without a word if the file is mapped only later. It takes
 * some AVX instructions for the jumps that have their opcodes, and so skips them. The calls that it
 * emulates miss a shadow stack.
 */
static bool takes_probe(const struct code *code, const ZydisDecodedInstruction *decoded)
{
	static const uint8_t refused[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0 }; /* segments, and lock */

	for (unsigned int i = 0; i < decoded->raw.prefix_count; i++)
		if (memchr(refused, decoded->raw.prefixes[i].value, sizeof(refused)))
			return false;
	if (decoded->meta.category == ZYDIS_CATEGORY_CALL)
		return !code->has_shadow_stack;
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       decoded->meta.category != ZYDIS_CATEGORY_SYSCALL && !is_for_the_kernel(decoded);
}

static struct probe_source source_of(const struct code *code, const ZydisDecodedOperand *operand,
				     unsigned int length)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	struct probe_source source;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return in_register(offset_of(operand->reg.value), code->rules->word);
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || memory->segment == ZYDIS_REGISTER_FS ||
	    memory->segment == ZYDIS_REGISTER_GS)
		return (struct probe_source){ 0 };
	source = in_memory(offset_of(memory->base), memory->disp.value, code->rules->word);
	source.index = offset_of(memory->index);
	source.shift = memory->scale ? __builtin_ctz(memory->scale) : 0;
	/* At a breakpoint, the instruction pointer has not passed the instruction yet. */
	if (memory->base == ZYDIS_REGISTER_RIP)
		source.constant += length;
	return source;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded, bool direct)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return direct ? FLOW_BRANCH : FLOW_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (decoded->mnemonic != ZYDIS_MNEMONIC_JMP)
			return FLOW_NEXT;
		return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
				       decoded->mnemonic == ZYDIS_MNEMONIC_INT3 ||
				       decoded->mnemonic == ZYDIS_MNEMONIC_HLT ?
			       FLOW_TRAP :
			       FLOW_NEXT;
	}
}

bool instruction_decode(const struct code *code, uint64_t address, struct instruction *instruction)
{
	const bool wide = code->rules->word == 8;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	size_t size;
	const uint8_t *bytes = code_bytes(code, address, &size, NULL);

	ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (!bytes ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)))
		return false;
	*instruction = (struct instruction){ .next = address + decoded.length };
	if (decoded.raw.imm[0].is_relative)
		instruction->target = instruction->next + decoded.raw.imm[0].value.s;
	instruction->flow = flow_of(&decoded, decoded.raw.imm[0].is_relative);
	if (instruction->flow == FLOW_INDIRECT_JUMP)
		instruction->indirect_target = source_of(code, operands, decoded.length);
	for (unsigned int i = 0; i < decoded.operand_count; i++) {
		const bool is_written = operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
					operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		const unsigned int offset =
			is_written ? offset_of(operands[i].reg.value) : PROBE_NO_REGISTER;

		if (offset != PROBE_NO_REGISTER)
			instruction->written |= 1ULL << offset / 8;
	}
	instruction->takes_probe = takes_probe(code, &decoded);
	/* Two zero bytes are an addition. */
	instruction->looks_like_data =
		(!bytes[0] && !bytes[1]) ||
		(instruction->flow != FLOW_TRAP && is_for_the_kernel(&decoded));
	return true;
}

uint64_t instruction_call_target(const uint8_t *bytes, size_t size, uint64_t address)
{
	int32_t distance;

	if (bytes[0] != CALL_OPCODE || size < CALL_LENGTH)
		return 0;
	memcpy(&distance, bytes + 1, sizeof(distance));
	return address + CALL_LENGTH + distance;
}

#else

/* arm64's branches. The first row whose masked bits match describes an instruction. */
static const struct branch {
	uint32_t mask, bits;
	enum flow flow;
	uint8_t first_bit, width; /* of the distance, in instructions; 0 wide if there is none */
	bool takes_probe;
} branches[] = {
	{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26, true }, /* bl */
	{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26, true }, /* b */
	{ 0xff000010, 0x54000000, FLOW_BRANCH, 5, 19, true }, /* b.cond */
	{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19, true }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14, true }, /* tbz, tbnz */
	{ 0xfffffc1f, 0xd61f0000, FLOW_INDIRECT_JUMP, 0, 0, true }, /* br */
	{ 0xfffffc1f, 0xd63f0000, FLOW_CALL, 0, 0, true }, /* blr */
	{ 0xfffffc1f, 0xd65f0000, FLOW_RETURN, 0, 0, true }, /* ret */
	{ 0xfffffbff, 0xd65f0bff, FLOW_RETURN, 0, 0, false }, /* retaa, retab */
	{ 0xffe0001f, 0xd4200000, FLOW_TRAP, 0, 0, false }, /* brk */
	{ 0xffff0000, 0x00000000, FLOW_TRAP, 0, 0, false }, /* udf */
	{ 0xff000000, 0xd4000000, FLOW_NEXT, 0, 0, false }, /* svc and its like */
	{ 0x3f800000, 0x08000000, FLOW_NEXT, 0, 0, false }, /* exclusive loads and stores */
	{ 0, 0, FLOW_NEXT, 0, 0, true },
};

static bool decode(const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	const struct branch *branch = branches;
	uint32_t word;

	if (!bytes || size < sizeof(word) || address % sizeof(word))
		return false;
	memcpy(&word, bytes, sizeof(word));
	while ((word & branch->mask) != branch->bits)
		branch++;
	*instruction = (struct instruction){ .flow = branch->flow,
					     .next = address + sizeof(word),
					     .takes_probe = branch->takes_probe,
					     .written = branch->takes_probe ? 0 : UINT64_MAX };
	if (branch->width) {
		const int64_t distance =
			(int32_t)(word << (32 - branch->first_bit - branch->width)) >>
			(32 - branch->width);

		instruction->target = address + distance * sizeof(word);
	}
	if (branch->flow == FLOW_INDIRECT_JUMP)
		instruction->indirect_target = in_register(8 * (word >> 5 & 31), 8);
	return true;
}

bool instruction_decode(const struct code *code, uint64_t address, struct instruction *instruction)
{
	size_t size = 0;
	const uint8_t *bytes = code_bytes(code, address, &size, NULL);

	return decode(bytes, size, address, instruction);
}

uint64_t instruction_call_target(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct instruction instruction;

	return decode(bytes, size, address, &instruction) && instruction.flow == FLOW_CALL ?
		       instruction.target :
		       0;
}

#endif
