// SPDX-License-Identifier: MIT
/*
 * Reduces DWARF call frame information to the few rules that compilers emit on x86-64. Whatever
 * else it meets is STEP_HARD, and left to the compiler's unwinder.
 */
#include <dwarf.h>
#include <string.h>

#include "preload/unwind.h"

enum {
	REG_BP = 6,
	REG_SP = 7,
	REG_RETURN = 16,
	REG_NONE = 255
};
/* Beside these, a register's rule is its offset from the caller's stack pointer. */
enum {
	IN_PLACE = 0,
	UNDEFINED = 1,
	ELSEWHERE = 2
};

#define MAX_REMEMBERED 4

struct row {
	int64_t offset, bp, ra;
	uint64_t base;
};

struct machine {
	const uint8_t *at, *end;
	uintptr_t location, target;
	uint64_t code_align;
	int64_t data_align;
	struct row row, initial, remembered[MAX_REMEMBERED];
	unsigned int depth;
};

static uint64_t fixed(const uint8_t **at, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, *at, size);
	*at += size;
	return value;
}

static int64_t leb(const uint8_t **at, bool is_signed)
{
	unsigned int shift = 0;
	uint64_t value = 0;
	uint8_t byte;

	do {
		byte = *(*at)++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	if (is_signed && byte & 0x40 && shift < 64)
		value |= ~0ULL << shift;
	return value;
}

/* 0 for an encoding of no fixed size. */
static size_t encoded_size(uint8_t encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
					  [DW_EH_PE_udata2] = 2,
					  [DW_EH_PE_udata4] = 4,
					  [DW_EH_PE_udata8] = 8 };

	return sizes[encoding & 7];
}

static void set_rule(struct machine *m, uint64_t reg, int64_t rule)
{
	if (reg == REG_BP)
		m->row.bp = rule;
	else if (reg == REG_RETURN)
		m->row.ra = rule;
	else if (reg == REG_SP)
		m->row.base = REG_NONE;
}

static void restore_rule(struct machine *m, uint64_t reg)
{
	set_rule(m, reg, reg == REG_BP ? m->initial.bp : m->initial.ra);
}

static void skip_block(struct machine *m)
{
	int64_t size = leb(&m->at, false);

	m->at += size;
}

static bool run_extended(struct machine *m, uint8_t op)
{
	uint64_t reg;

	switch (op) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		m->location += fixed(&m->at, 1 << (op - DW_CFA_advance_loc1)) * m->code_align;
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		reg = leb(&m->at, false);
		set_rule(m, reg, leb(&m->at, op == DW_CFA_offset_extended_sf) * m->data_align);
		return true;
	case DW_CFA_restore_extended:
		restore_rule(m, leb(&m->at, false));
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_rule(m, leb(&m->at, false), op == DW_CFA_undefined ? UNDEFINED : IN_PLACE);
		return true;
	case DW_CFA_register:
		set_rule(m, leb(&m->at, false), ELSEWHERE);
		leb(&m->at, false);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		set_rule(m, leb(&m->at, false), ELSEWHERE);
		skip_block(m);
		return true;
	case DW_CFA_remember_state:
		if (m->depth == MAX_REMEMBERED)
			return false;
		m->remembered[m->depth++] = m->row;
		return true;
	case DW_CFA_restore_state:
		if (!m->depth)
			return false;
		m->row = m->remembered[--m->depth];
		return true;
	case DW_CFA_def_cfa:
		m->row.base = leb(&m->at, false);
		m->row.offset = leb(&m->at, false);
		return true;
	case DW_CFA_def_cfa_register:
		m->row.base = leb(&m->at, false);
		return true;
	case DW_CFA_def_cfa_offset:
		m->row.offset = leb(&m->at, false);
		return true;
	case DW_CFA_def_cfa_expression:
		m->row.base = REG_NONE;
		skip_block(m);
		return true;
	case DW_CFA_GNU_args_size:
		leb(&m->at, false);
		return true;
	default:
		return false;
	}
}

static bool run(struct machine *m)
{
	while (m->at < m->end && m->location <= m->target) {
		uint8_t op = *m->at++, operand = op & 0x3f;

		if ((op & 0xc0) == DW_CFA_advance_loc)
			m->location += operand * m->code_align;
		else if ((op & 0xc0) == DW_CFA_offset)
			set_rule(m, operand, leb(&m->at, false) * m->data_align);
		else if ((op & 0xc0) == DW_CFA_restore)
			restore_rule(m, operand);
		else if (!run_extended(m, op))
			return false;
	}
	return true;
}

/* Runs a CIE. Returns the size of its FDEs' addresses, or 0. */
static size_t run_common(struct machine *m, const uint8_t *at)
{
	uint32_t length = fixed(&at, 4);
	const char *letter = (const char *)at + 5;
	size_t address_size = 8;

	m->end = at + length;
	if (length == UINT32_MAX || at[4] != 1 || *letter != 'z')
		return 0;
	m->at = (const uint8_t *)letter + strlen(letter) + 1;
	m->code_align = leb(&m->at, false);
	m->data_align = leb(&m->at, true);
	if (*m->at++ != REG_RETURN)
		return 0;
	at = m->at;
	skip_block(m);
	leb(&at, false);
	while (*++letter) {
		size_t size = encoded_size(*at++);

		if (*letter == 'R')
			address_size = size;
		else if (*letter == 'P' && size)
			at += size;
		else if (*letter != 'L')
			return 0;
	}
	return run(m) ? address_size : 0;
}

/* Searches .eh_frame_hdr for the last FDE that starts at or before @pc. */
static const uint8_t *find_entry(uintptr_t pc, uintptr_t *start)
{
	const ElfW(Phdr) * header;
	const int32_t(*table)[2];
	struct object object;
	const uint8_t *index;
	uint32_t low = 0, high;

	if (!object_find(pc, &object) || !(header = object_header(&object, PT_GNU_EH_FRAME, 0)))
		return NULL;
	index = (const uint8_t *)(object.bias + header->p_vaddr);
	if (index[0] != 1 || encoded_size(index[1]) != 4 || index[2] != DW_EH_PE_udata4 ||
	    index[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return NULL;
	memcpy(&high, index + 8, sizeof(high));
	table = (const void *)(index + 12);
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if ((uintptr_t)index + table[middle][0] <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	*start = (uintptr_t)index + table[low - 1][0];
	return index + table[low - 1][1];
}

struct step cfi_step(uintptr_t pc)
{
	static const struct step hard = { STEP_HARD, 0, 0 };
	struct machine m = { .target = pc, .row = { .base = REG_NONE, .ra = ELSEWHERE } };
	const uint8_t *at = find_entry(pc, &m.location), *end;
	const struct row *row = &m.row;
	uint32_t length, back;
	size_t address_size;

	if (!at || (length = fixed(&at, 4)) == UINT32_MAX)
		return hard;
	end = at + length;
	back = fixed(&at, 4);
	address_size = run_common(&m, at - 4 - back);
	at += address_size;
	if (!address_size || pc - m.location >= fixed(&at, address_size))
		return hard;
	m.initial = m.row;
	m.at = at;
	m.end = end;
	skip_block(&m);
	if (!run(&m))
		return hard;
	if (row->ra == UNDEFINED)
		return (struct step){ STEP_OUTERMOST, 0, 0 };
	if (row->ra != -8 || (row->base != REG_SP && row->base != REG_BP) || row->offset <= 0 ||
	    row->offset > INT32_MAX || row->offset % 8 || row->bp > 0 || row->bp % 8)
		return hard;
	return (struct step){ row->base == REG_SP ? STEP_FROM_SP : STEP_FROM_BP, row->offset / 8,
			      -row->bp / 8 };
}
