// SPDX-License-Identifier: MIT
/* Reads the names and types of a function's arguments from debug data. */
#include <dwarf.h>
#include <stdio.h>

#include "capture/uprobes/probe.h"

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
	if (encoding == DW_ATE_float)
		return AS_FLOAT;
	arg->size = size;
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

/* Other languages pass arguments by rules of their own. */
static bool is_c_like(Dwarf_Die *unit)
{
	const int language = dwarf_srclang(unit);

	return language != DW_LANG_Go && language != DW_LANG_Rust &&
	       language != DW_LANG_Mips_Assembler;
}

static bool find_function(Dwfl_Module *module, uint64_t address, Dwarf_Die *function)
{
	struct search search = { .found = false };
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
	Dwarf_CU *at = NULL;
	Dwarf_Die unit;

	while (dwarf && !search.found &&
	       !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL)) {
		search.address = address - bias;
		if (dwarf_haspc(&unit, search.address) == 1 && is_c_like(&unit))
			dwarf_getfuncs(&unit, visit, &search, 0);
	}
	if (!search.found)
		return false;
	/* A copy of an inline function may list its parameters in another order. */
	if (!follow(&search.function, DW_AT_abstract_origin, function))
		*function = search.function;
	return true;
}

bool probe_read_signature(struct probe *probe, Dwfl_Module *module, uint64_t address)
{
	Dwarf_Die function, child;
	struct arg result, arg;
	Dwarf_Addr bias;
	bool on_stack;

	/* A struct that is returned may take a register of the arguments', or not. */
	if (!find_function(module, address, &function) || describe(&function, &result) == AS_OTHER)
		return false;
	if (!probe->result_given)
		probe->result = result;
	on_stack = gelf_getclass(dwfl_module_getelf(module, &bias)) == ELFCLASS32;
	for (int end = probe->args_given || dwarf_child(&function, &child);
	     !end && probe->nr_args < PROBE_MAX_ARGS; end = dwarf_siblingof(&child, &child)) {
		enum passing passing;

		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		passing = describe(&child, &arg);
		if (passing == AS_OTHER || (passing == AS_FLOAT && on_stack))
			break;
		snprintf(arg.name, sizeof(arg.name), "%s", dwarf_diename(&child) ?: "");
		if (passing == AS_INTEGER)
			probe->args[probe->nr_args++] = arg;
	}
	return true;
}
