// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Compares the prototypes that hooks rely on with the running kernel's BTF. No compiler can, as
 * most hooked functions are in no header that a module sees.
 */
#include "prototype.h"

#include <linux/moduleparam.h>

#include "btf.h"
#include "call.h"
#include "compat/known.h"
#include "failure.h"

#define TYPE_SIZE 64
#define MAX_INDIRECTION 3

enum strictness {
	CHECK_NOTHING,
	CHECK_WHAT_BTF_HAS,
	CHECK_EVERYTHING
};

static unsigned int strictness = ETAP_KERNEL_IS_KNOWN ? CHECK_WHAT_BTF_HAS : CHECK_EVERYTHING;
module_param_named(check_prototypes, strictness, uint, 0444);
MODULE_PARM_DESC(
	check_prototypes,
	"Hook a function 0: unchecked; 1: unless BTF shows that it changed; 2: only if BTF shows that it did not (default 1, or 2 on a kernel newer than ETAP)");

/* NULL between rounds, or an error if the kernel has none. */
static struct etap_btf *btf;
/* Prototypes that have matched. One that finds no room here is only checked again. */
static const char *matched[256];
static unsigned int nr_matched;

void etap_prototype_name(const char *prototype, char name[ETAP_FUNCTION_NAME_SIZE])
{
	snprintf(name, ETAP_FUNCTION_NAME_SIZE, "%.*s", (int)strcspn(prototype, "("), prototype);
}

static const char *base_name(const struct btf_type *type)
{
	static const char *const integers[] = { "char", "short", "int", "long" };
	const char *name = etap_btf_name(btf, type->name_off);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_UNKN:
		return "void";
	case BTF_KIND_INT:
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		if (!strcmp(name, "_Bool"))
			return "bool";
		return is_power_of_2(type->size) && type->size <= 8 ? integers[ilog2(type->size)] :
								      name;
	default:
		return *name ? name : "unnamed";
	}
}

/* Writes a type as a prototype does. */
static const char *spell(u32 id, char text[TYPE_SIZE])
{
	const struct btf_type *type = etap_btf_plain_type(btf, id);
	int stars = 0;

	for (; BTF_INFO_KIND(type->info) == BTF_KIND_PTR && stars < MAX_INDIRECTION; stars++)
		type = etap_btf_plain_type(btf, type->type);
	snprintf(text, TYPE_SIZE, "%s%.*s", base_name(type), stars ? stars + 1 : 0, " ***");
	return text;
}

static int compare_function(const char *prototype, const char *name, u32 id)
{
	const struct btf_type *type = etap_btf_type(btf, etap_btf_type(btf, id)->type);
	const struct btf_param *parameters = (const void *)(type + 1);
	const bool is_function = BTF_INFO_KIND(type->info) == BTF_KIND_FUNC_PROTO;
	const u32 count = is_function ? BTF_INFO_VLEN(type->info) : 0;
	const char *wanted = strchr(prototype, '(') + 1;
	const char *result = strstr(prototype, " -> ");
	char text[TYPE_SIZE];
	u32 i;

	for (i = 0; *wanted && *wanted != ')'; i++) {
		const int length = (int)strcspn(wanted, ",)");
		const char *found = i < count ? spell(parameters[i].type, text) : "missing";
		const bool is_read = *wanted != '_' || length > 1;

		if (is_read && (strncmp(found, wanted, length) || found[length]))
			return etap_failure("argument %u of %s() is %s, not %.*s", i + 1, name,
					    found, length, wanted);
		wanted += length;
		wanted += strspn(wanted, ", ");
	}
	if (result && strcmp(spell(type->type, text), result + strlen(" -> ")))
		return etap_failure("%s() returns %s, not %s", name, text, result + strlen(" -> "));
	return 0;
}

/* Gives the first id of that name. With 0 there is none, and *error says whether that is allowed. */
static u32 find_first(const char *name, u32 kind, int *error)
{
	u32 id;

	lockdep_assert_held(&etap_lock);
	*error = 0;
	if (strictness == CHECK_NOTHING)
		return 0;
	if (!btf)
		btf = etap_btf_get();
	if (btf == ERR_PTR(-ENOMEM)) {
		btf = NULL;
		*error = -ENOMEM;
		return 0;
	}
	id = IS_ERR(btf) ? 0 : etap_btf_find(btf, name, kind, 0);
	if (id || strictness == CHECK_WHAT_BTF_HAS)
		return id;
	if (IS_ERR(btf))
		*error = etap_failure(
			"no function is hooked unchecked, and this kernel has no readable BTF");
	else
		*error = etap_failure("%s cannot be checked: it is not in this kernel's BTF", name);
	return 0;
}

static bool has_matched(const char *prototype)
{
	unsigned int i;

	for (i = 0; i < nr_matched; i++)
		if (matched[i] == prototype)
			return true;
	return false;
}

int etap_check_prototype(const char *prototype)
{
	const char *arguments = strchr(prototype, '(');
	char name[ETAP_FUNCTION_NAME_SIZE];
	int error;
	u32 id;

	if (WARN_ONCE(!arguments, "etap: the hook on %s has no prototype\n", prototype))
		return -EOPNOTSUPP;
	if (!strcmp(arguments, "()") || has_matched(prototype))
		return 0;
	etap_prototype_name(prototype, name);
	/* Static functions may share a name, and any of them could be the one that is hooked. */
	for (id = find_first(name, BTF_KIND_FUNC, &error); id && !error;
	     id = etap_btf_find(btf, name, BTF_KIND_FUNC, id))
		error = compare_function(prototype, name, id);
	if (!error && nr_matched < ARRAY_SIZE(matched))
		matched[nr_matched++] = prototype;
	return error;
}

int etap_check_member(const char *tag, const char *member, size_t offset)
{
	const struct btf_member *members;
	const struct btf_type *type;
	int error;
	const u32 id = find_first(tag, BTF_KIND_STRUCT, &error);
	u32 i;

	if (!id)
		return error;
	type = etap_btf_type(btf, id);
	members = (const void *)(type + 1);
	for (i = 0; i < BTF_INFO_VLEN(type->info); i++)
		if (members[i].offset == offset * BITS_PER_BYTE &&
		    !strcmp(etap_btf_name(btf, members[i].name_off), member))
			return 0;
	return etap_failure("struct %s has no member %s at byte %zu", tag, member, offset);
}

void etap_prototypes_forget(void)
{
	if (!IS_ERR_OR_NULL(btf))
		etap_btf_put(btf);
	btf = NULL;
}
