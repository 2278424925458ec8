// SPDX-License-Identifier: MIT
/* Copies the wanted types, with all that they hold by value. Every pointer becomes one to void. */
#include "trace/producers/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct extract {
	struct btf *kernel, *copy;
	uint32_t *new_ids; /* by the kernel's id; 0 if it is not wanted */
	uint32_t *old_ids; /* by the new id */
	uint32_t count;
};

/* Returns the id that a type will have in the copy. */
static uint32_t want(struct extract *extract, uint32_t id)
{
	if (id && !extract->new_ids[id]) {
		extract->new_ids[id] = ++extract->count;
		extract->old_ids[extract->count] = id;
	}
	return extract->new_ids[id];
}

/* Gives a copied type the new ids of those that it refers to, which are then wanted too. */
static void renumber(struct extract *extract, struct btf_type *type)
{
	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = want(extract, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = want(extract, btf_array(type)->type);
		btf_array(type)->index_type = want(extract, btf_array(type)->index_type);
	} else if (btf_is_composite(type)) {
		for (unsigned int i = 0; i < btf_vlen(type); i++)
			btf_members(type)[i].type = want(extract, btf_members(type)[i].type);
	} else if (btf_is_func_proto(type)) {
		type->type = 0;
		for (unsigned int i = 0; i < btf_vlen(type); i++)
			btf_params(type)[i].type = 0;
	}
}

static int write_copy(struct extract *extract, int fd)
{
	const void *bytes;
	uint32_t size;

	for (uint32_t id = 1; id <= extract->count; id++) {
		const struct btf_type *original =
			btf__type_by_id(extract->kernel, extract->old_ids[id]);
		const int added = btf__add_type(extract->copy, extract->kernel, original);

		if (added < 0)
			return added;
		renumber(extract, (struct btf_type *)btf__type_by_id(extract->copy, id));
	}
	bytes = btf__raw_data(extract->copy, &size);
	return bytes && write(fd, bytes, size) == (ssize_t)size ? 0 : -ENOMEM;
}

static bool can_be_relocated(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* libbpf ignores a name from three underscores on. */
static int list_own_names(const struct btf *own, struct intern *names)
{
	for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);
		const char *name = btf__name_by_offset(own, type->name_off);
		const char *end = strstr(name, "___") ?: name + strlen(name);

		if (can_be_relocated(type) && !intern_add(names, name, end - name))
			return -ENOMEM;
	}
	return 0;
}

static void search(struct extract *extract, const struct intern *names, const struct intern *places)
{
	const uint32_t count = btf__type_cnt(extract->kernel);

	for (uint32_t id = 1; id < count; id++) {
		const struct btf_type *type = btf__type_by_id(extract->kernel, id);
		const bool may_be_place =
			btf_is_func(type) || btf_is_typedef(type) || btf_is_var(type);
		const char *name;
		uint32_t place;

		if (!may_be_place && !can_be_relocated(type))
			continue;
		name = btf__name_by_offset(extract->kernel, type->name_off);
		if (can_be_relocated(type) && intern_find(names, name, strlen(name)))
			want(extract, id);
		place = may_be_place ? intern_find(places, name, strlen(name)) : 0;
		if (place && !*intern_value(places, place))
			*intern_value(places, place) = id;
	}
}

int kernel_types_search(const struct btf *const *own, size_t count, struct intern *places, int fd)
{
	struct extract extract = { .kernel = btf__load_vmlinux_btf() };
	struct intern names = { 0 };
	int error;

	if (!extract.kernel)
		return -errno;
	extract.copy = btf__new_empty();
	extract.new_ids = calloc(btf__type_cnt(extract.kernel), sizeof(uint32_t));
	extract.old_ids = calloc(btf__type_cnt(extract.kernel), sizeof(uint32_t));
	error = extract.copy && extract.new_ids && extract.old_ids ? 0 : -ENOMEM;
	for (size_t i = 0; i < count && !error; i++)
		error = list_own_names(own[i], &names);
	if (!error) {
		search(&extract, &names, places);
		error = write_copy(&extract, fd);
	}
	intern_free(&names);
	free(extract.old_ids);
	free(extract.new_ids);
	btf__free(extract.copy);
	btf__free(extract.kernel);
	return error;
}
