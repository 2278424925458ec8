// SPDX-License-Identifier: MIT
/* Reads the names, types and places of a function's arguments from debug data. */
#include <dwarf.h>
#include <stdio.h>
#include <string.h>

#include "capture/uprobes/probe.h"

#define GUESSED_ARGS 4
#define FLOAT_REGISTERS 8
#define LARGEST_STRUCT_IN_REGISTERS 16

enum passing {
	AS_INTEGER,
	AS_FLOAT,
	AS_OTHER
};

static bool follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *to)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), to);
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	return follow(die, DW_AT_type, type) && dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word encoding_of(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0;

	dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
	return encoding;
}

/* A pointer to plain char may also be a buffer, so only one to const char is surely a string. */
static enum arg_type pointer_type(Dwarf_Die *pointer)
{
	Dwarf_Die target, plain;
	const char *name;

	if (!follow(pointer, DW_AT_type, &target) || !type_of(pointer, &plain))
		return ARG_HEX;
	name = dwarf_diename(&plain);
	if (!name || strcmp(name, "char") != 0)
		return ARG_HEX;
	return dwarf_tag(&target) == DW_TAG_const_type ? ARG_STRING : ARG_UNKNOWN;
}

static enum passing describe(Dwarf_Die *die, struct arg *arg)
{
	Dwarf_Word encoding;
	Dwarf_Die type;
	int size, tag;

	*arg = (struct arg){ ARG_NONE, 0, "" };
	if (!type_of(die, &type))
		return AS_FLOAT;
	tag = dwarf_tag(&type);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type) {
		arg->type = tag == DW_TAG_pointer_type ? pointer_type(&type) : ARG_HEX;
		return AS_INTEGER;
	}
	size = dwarf_bytesize(&type);
	encoding = encoding_of(&type);
	if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || size < 1 || size > 8 ||
	    size & (size - 1) || encoding == DW_ATE_complex_float)
		return AS_OTHER;
	arg->size = size;
	if (encoding == DW_ATE_float)
		return AS_FLOAT;
	if (encoding == DW_ATE_boolean)
		arg->type = ARG_BOOL;
	else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
		 encoding == DW_ATE_UTF)
		arg->type = ARG_UNSIGNED;
	else
		arg->type = ARG_SIGNED;
	return AS_INTEGER;
}

struct search {
	Dwarf_Addr address;
	Dwarf_Die function;
	bool found;
};

static int visit(Dwarf_Die *function, void *context)
{
	struct search *search = context;

	search->function = *function;
	search->found = dwarf_haspc(function, search->address) == 1;
	return search->found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Finds the entry that describes the code at @address. */
static bool find_function(const struct code *code, uint64_t address, struct search *search)
{
	Dwarf_Addr bias = 0;
	Dwarf *dwarf = dwfl_module_getdwarf(code->module, &bias);
	Dwarf_CU *at = NULL;
	Dwarf_Die unit, split;

	*search = (struct search){ .address = address - bias };
	while (dwarf && !search->found &&
	       !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, &split)) {
		/* After -gsplit-dwarf the unit has only its addresses, and a .dwo file the rest. */
		if (dwarf_haspc(&unit, search->address) == 1 &&
		    dwarf_srclang(&unit) != DW_LANG_Mips_Assembler)
			dwarf_getfuncs(split.addr ? &split : &unit, visit, search, 0);
	}
	return search->found;
}

/* The entry as the source has it. A copy may list fewer parameters, and in another order. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
	/* A damaged file could lead in a circle. */
	for (int hops = 0; hops < 8 && dwarf_hasattr(&die, DW_AT_abstract_origin); hops++) {
		Dwarf_Die origin;

		if (!follow(&die, DW_AT_abstract_origin, &origin))
			break;
		die = origin;
	}
	return die;
}

static int count_instance(Dwarf_Die *instance, void *count)
{
	*(unsigned int *)count += dwarf_tag(instance) == DW_TAG_inlined_subroutine;
	return DWARF_CB_OK;
}

unsigned int probe_count_inlined(const struct code *code, uint64_t address)
{
	unsigned int count = 0;
	struct search search;
	Dwarf_Die origin;

	if (!find_function(code, address, &search))
		return 0;
	origin = origin_of(search.function);
	if (dwarf_func_inline(&origin))
		dwarf_func_inline_instances(&origin, count_instance, &count);
	return count;
}

/* Hands out the places of arguments as the calling convention does. */
struct allotment {
	const struct convention *rules;
	unsigned int registers, floats, stack_bytes; /* taken so far */
	bool lost_track; /* something was passed by rules that are not followed here */
};

static struct probe_source allot(struct allotment *taken, enum passing passing, unsigned int size)
{
	const struct convention *rules = taken->rules;
	const unsigned int room = size > rules->word ? size : rules->word;

	taken->lost_track |= passing == AS_OTHER;
	if (taken->lost_track ||
	    (passing == AS_FLOAT && rules->nr_registers && taken->floats++ < FLOAT_REGISTERS))
		return (struct probe_source){ 0 };
	if (passing == AS_INTEGER && taken->registers < rules->nr_registers)
		return in_register(rules->registers[taken->registers++], room);
	taken->stack_bytes += room;
	return in_memory(rules->sp, rules->first_on_stack + taken->stack_bytes - room, room);
}

/* One copy of a function, as debug data describes it. */
struct description {
	const struct code *code;
	struct search concrete;
	Dwarf_Die origin;
	bool is_c; /* or C++; other languages pass arguments by rules of their own */
	bool may_be_rewritten; /* its arguments and result, with no change to its symbol */
	bool follows_convention;
};

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &otherwise);
	return otherwise;
}

/* gcc renames what it rewrites, but for 32-bit code. LLVM rewrites any local function in place. */
static bool may_be_rewritten(struct description *function, Dwarf_Die *unit, const struct copy *copy)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "";
	const char *level = strstr(producer, " -O");

	if (!copy->is_local || function->code->rules->go)
		return false;
	if (strncmp(producer, "GNU ", 4) == 0)
		return function->code->rules->word == 4 && level && level[3] != '0';
	/* clang describes calls only when it optimises. */
	return !function->is_c ||
	       dwarf_hasattr(&function->concrete.function, DW_AT_call_all_calls) ||
	       dwarf_hasattr(&function->concrete.function, DW_AT_GNU_all_call_sites);
}

static bool read_description(struct description *function, const struct copy *copy)
{
	Dwarf_Die *concrete = &function->concrete.function, unit;

	if (!find_function(function->code, copy->code.start, &function->concrete) ||
	    !dwarf_diecu(concrete, &unit, NULL, NULL))
		return false;
	function->origin = origin_of(*concrete);
	function->is_c = dwarf_srclang(&unit) != DW_LANG_Go && dwarf_srclang(&unit) != DW_LANG_Rust;
	function->may_be_rewritten = may_be_rewritten(function, &unit, copy);
	function->follows_convention =
		function->is_c && !copy->is_clone && !function->may_be_rewritten &&
		number_of(concrete, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
	return true;
}

static bool find_concrete(struct description *function, Dwarf_Die *parameter, Dwarf_Die *concrete)
{
	for (int end = dwarf_child(&function->concrete.function, concrete); !end;
	     end = dwarf_siblingof(concrete, concrete))
		if (origin_of(*concrete).addr == parameter->addr)
			return true;
	return false;
}

static struct probe_source constant(int64_t value, uint16_t base)
{
	struct probe_source source = in_register(base, 8);

	source.constant = value;
	return source;
}

static struct probe_source from_register(const struct convention *rules, const Dwarf_Op *operation)
{
	uint16_t offset = PROBE_NO_REGISTER;

	if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31)
		offset = register_by_number(rules, operation->atom - DW_OP_reg0);
	/* Any other register gets the value only in the function's prologue. */
	return register_may_carry_argument(rules, offset) ? in_register(offset, rules->word) :
							    (struct probe_source){ 0 };
}

/* The value that one operation computes. */
static struct probe_source computed(struct description *function, Dwarf_Attribute *location,
				    const Dwarf_Op *operation)
{
	const struct convention *rules = function->code->rules;
	const unsigned int atom = operation->atom;
	Dwarf_Attribute inner;
	Dwarf_Op *operations;
	size_t count;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return constant(atom - DW_OP_lit0, PROBE_NO_REGISTER);
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return constant((int64_t)operation->number, PROBE_NO_REGISTER);
	if (atom == DW_OP_addr)
		return constant((int64_t)(operation->number - function->concrete.address),
				rules->ip);
	if ((atom == DW_OP_entry_value || atom == DW_OP_GNU_entry_value) &&
	    !dwarf_getlocation_attr(location, operation, &inner) &&
	    !dwarf_getlocation(&inner, &operations, &count) && count == 1)
		return from_register(rules, operations);
	return (struct probe_source){ 0 };
}

static bool frame_base_is_callers_sp(struct description *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t count;

	return dwarf_attr(&function->concrete.function, DW_AT_frame_base, &attribute) &&
	       !dwarf_getlocation(&attribute, &base, &count) && count == 1 &&
	       base->atom == DW_OP_call_frame_cfa;
}

/* Unknown also for a place in the function's own frame, which is not filled yet at its start. */
static struct probe_source place_at_start(struct description *function, Dwarf_Attribute *location,
					  unsigned int size)
{
	const struct convention *rules = function->code->rules;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_getlocation_addr(location, function->concrete.address, &operations, &count, 1) !=
	    1)
		return (struct probe_source){ 0 };
	if (count == 2 && operations[1].atom == DW_OP_stack_value)
		return computed(function, location, operations);
	if (count != 1)
		return (struct probe_source){ 0 };
	/* Go also has slots in the caller's frame for what it passes in registers. */
	if (operations->atom == DW_OP_fbreg && (int64_t)operations->number >= 0 && !rules->go &&
	    frame_base_is_callers_sp(function))
		return in_memory(rules->sp, rules->popped + (int64_t)operations->number, size);
	return from_register(rules, operations);
}

static struct probe_source constant_value(Dwarf_Attribute *attribute)
{
	Dwarf_Sword signed_value;
	Dwarf_Word value;

	/* The forms of fixed size have no sign: a negative value takes one of these. */
	if (attribute->form == DW_FORM_sdata || attribute->form == DW_FORM_implicit_const)
		return dwarf_formsdata(attribute, &signed_value) ?
			       (struct probe_source){ 0 } :
			       constant(signed_value, PROBE_NO_REGISTER);
	return dwarf_formudata(attribute, &value) ? (struct probe_source){ 0 } :
						    constant((int64_t)value, PROBE_NO_REGISTER);
}

/* @usual is where the calling convention has it; unknown if that does not apply. */
static struct probe_source place_of(struct description *function, Dwarf_Die *parameter,
				    unsigned int size, struct probe_source usual)
{
	struct probe_source source;
	Dwarf_Attribute attribute;
	Dwarf_Die concrete;

	if (!find_concrete(function, parameter, &concrete))
		return (struct probe_source){ 0 };
	if (dwarf_attr(&concrete, DW_AT_const_value, &attribute))
		return constant_value(&attribute);
	/* It is unused, and callers may then leave anything in its register. */
	if (!dwarf_attr(&concrete, DW_AT_location, &attribute))
		return (struct probe_source){ 0 };
	source = place_at_start(function, &attribute, size);
	/* Under another convention, a register is saved in the caller's frame by the prologue. */
	if (source.in_memory && usual.size && !usual.in_memory)
		return (struct probe_source){ 0 };
	return source.size ? source : usual;
}

static bool is_go_result(Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	bool flag = false;

	dwarf_formflag(dwarf_attr(parameter, DW_AT_variable_parameter, &attribute), &flag);
	return flag;
}

/* A struct that is returned in memory takes a hidden first argument, but on arm64. */
static void read_result(struct description *function, struct arg *result, struct allotment *taken)
{
	const unsigned int machine = taken->rules->machine;
	Dwarf_Die type;

	if (describe(&function->origin, result) != AS_OTHER || machine == EM_AARCH64)
		return;
	if (machine == EM_X86_64 && type_of(&function->origin, &type) &&
	    dwarf_tag(&type) == DW_TAG_structure_type &&
	    dwarf_bytesize(&type) > LARGEST_STRUCT_IN_REGISTERS)
		allot(taken, AS_INTEGER, 8);
	else
		taken->lost_track = true;
}

/* Returns whether all parameters are numbers or pointers, so that a typed list can mean them. */
static bool read_parameters(struct description *function, struct copy *copy)
{
	const struct convention *rules = function->code->rules;
	struct allotment taken = { .rules = rules, .lost_track = !function->follows_convention };
	struct signature *signature = &copy->signature;
	bool all_plain = true, has_go_result = false;
	Dwarf_Die child;

	read_result(function, &signature->result, &taken);
	for (int end = dwarf_child(&function->origin, &child); !end;
	     end = dwarf_siblingof(&child, &child)) {
		enum passing passing = AS_OTHER;
		struct probe_source usual;
		struct arg arg = { 0 };

		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			passing = describe(&child, &arg);
		else if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		if (rules->go && is_go_result(&child)) {
			if (!has_go_result)
				signature->result = arg;
			has_go_result = true;
			continue;
		}
		all_plain &= passing != AS_OTHER;
		usual = allot(&taken, passing, arg.size);
		if (passing != AS_INTEGER || signature->nr_args == PROBE_MAX_ARGS)
			continue;
		snprintf(arg.name, sizeof(arg.name), "%s", dwarf_diename(&child) ?: "");
		copy->args[signature->nr_args] =
			place_of(function, &child, arg.size ?: rules->word, usual);
		signature->args[signature->nr_args++] = arg;
	}
	return all_plain;
}

/* Gives each argument the place that the calling convention has for it. */
static void place_as_they_come(const struct convention *rules, struct copy *copy)
{
	struct allotment taken = { .rules = rules };

	for (unsigned int i = 0; i < copy->signature.nr_args; i++)
		copy->args[i] = allot(&taken, AS_INTEGER, copy->signature.args[i].size);
}

/* The user's list keeps the places that debug data gave, if @by_debug_data. */
static void take_given_args(const struct probe *probe, const struct description *function,
			    struct copy *copy, bool by_debug_data)
{
	const bool is_named_itself = strcmp(copy->symbol, probe->name) == 0;
	const bool as_they_come =
		by_debug_data ? function->follows_convention : !copy->is_clone || is_named_itself;
	const struct copy described = *copy;

	memcpy(copy->signature.args, probe->given.args, sizeof(probe->given.args));
	copy->signature.nr_args = probe->given.nr_args;
	place_as_they_come(function->code->rules, copy);
	for (unsigned int i = 0; i < copy->signature.nr_args; i++) {
		if (by_debug_data && i < described.signature.nr_args && described.args[i].size)
			copy->args[i] = described.args[i];
		else if (!as_they_come)
			copy->args[i].size = 0;
	}
}

static bool has_known_arg(const struct copy *copy)
{
	for (unsigned int i = 0; i < copy->signature.nr_args; i++)
		if (copy->args[i].size)
			return true;
	return false;
}

static void guess_args(const struct convention *rules, struct copy *copy)
{
	copy->signature.nr_args = GUESSED_ARGS;
	for (unsigned int i = 0; i < GUESSED_ARGS; i++)
		copy->signature.args[i] = (struct arg){ .type = ARG_UNKNOWN };
	place_as_they_come(rules, copy);
}

static void settle_sizes(struct signature *signature, unsigned int word)
{
	for (unsigned int i = 0; i < signature->nr_args; i++)
		signature->args[i].size = signature->args[i].size ?: word;
	/* A result of two registers is more than is read. */
	if (signature->result.size > word)
		signature->result.type = ARG_NONE;
	signature->result.size = signature->result.size ?: word;
}

bool probe_read_signature(const struct probe *probe, const struct code *code, struct copy *copy)
{
	struct description function = { .code = code };
	const bool found = read_description(&function, copy);
	const bool all_plain = found && read_parameters(&function, copy);
	/* Raw words tell more than nothing where the language hides every argument in a struct. */
	const bool described =
		found &&
		(has_known_arg(copy) || (all_plain && (function.is_c || !copy->signature.nr_args)));

	if (probe->args_given)
		take_given_args(
			probe, &function, copy,
			all_plain && described && !code->rules->go &&
				!(copy->is_clone && strcmp(copy->symbol, probe->name) == 0));
	else if (!described)
		guess_args(code->rules, copy);
	if (probe->result_given)
		copy->signature.result = probe->given.result;
	else if (!found)
		copy->signature.result.type = ARG_UNKNOWN;
	copy->result_is_guess |= function.may_be_rewritten && code->rules->word == 8;
	settle_sizes(&copy->signature, code->rules->word);
	return described;
}
