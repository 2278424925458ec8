// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reads and indexes the kernel's BTF. The kernel keeps its own functions for that from modules. */
#include "btf.h"

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/moduleparam.h>
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/stringhash.h>
#include <linux/vmalloc.h>

/* Debian's is under 10 MiB. */
#define MAX_SIZE (256 << 20)
/* A kernel has about 70,000 functions and structs. */
#define NR_CHAINS 8192
/* Far more typedefs and qualifiers than any type has; it only ends a loop. */
#define MAX_ALIASES 32

struct etap_btf {
	void *file;
	const void *types;
	const char *names;
	u32 names_size;
	u32 count;
	u32 chains[NR_CHAINS]; /* functions and structs by the hash of their names */
	struct {
		u32 offset;
		u32 next_in_chain;
	} by_id[];
};

/* The bytes that follow a type's header, or -1 for a kind that is newer than this file. */
static long tail_size(const struct btf_type *type)
{
	const size_t items = BTF_INFO_VLEN(type->info);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_PTR:
	case BTF_KIND_FWD:
	case BTF_KIND_TYPEDEF:
	case BTF_KIND_VOLATILE:
	case BTF_KIND_CONST:
	case BTF_KIND_RESTRICT:
	case BTF_KIND_FUNC:
	case BTF_KIND_FLOAT:
	case BTF_KIND_TYPE_TAG:
		return 0;
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(u32);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return items * sizeof(struct btf_member);
	case BTF_KIND_ENUM:
		return items * sizeof(struct btf_enum);
	case BTF_KIND_ENUM64:
		return items * sizeof(struct btf_enum64);
	case BTF_KIND_FUNC_PROTO:
		return items * sizeof(struct btf_param);
	case BTF_KIND_DATASEC:
		return items * sizeof(struct btf_var_secinfo);
	default:
		return -1;
	}
}

static u32 chain_of(const char *name)
{
	return hashlen_hash(hashlen_string(NULL, name)) % NR_CHAINS;
}

static bool index_types(struct etap_btf *btf, size_t size)
{
	size_t offset = 0;

	for (btf->count = 1; offset + sizeof(struct btf_type) <= size; btf->count++) {
		const struct btf_type *type = btf->types + offset;
		const u32 kind = BTF_INFO_KIND(type->info);
		const long tail = tail_size(type);

		if (tail < 0)
			return false;
		btf->by_id[btf->count].offset = offset;
		if (kind == BTF_KIND_FUNC || kind == BTF_KIND_STRUCT) {
			u32 *chain = &btf->chains[chain_of(etap_btf_name(btf, type->name_off))];

			btf->by_id[btf->count].next_in_chain = *chain;
			*chain = btf->count;
		}
		offset += sizeof(*type) + tail;
	}
	return offset == size;
}

static bool is_whole(const struct btf_header *header, size_t size)
{
	u64 names_end;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC || !header->str_len)
		return false;
	names_end = (u64)header->hdr_len + header->str_off + header->str_len;
	return (u64)header->hdr_len + header->type_off + header->type_len <= size &&
	       names_end <= size && !((const char *)header)[names_end - 1];
}

static struct etap_btf *index_file(void *file, size_t size)
{
	const struct btf_header *header = file;
	struct etap_btf *btf;

	if (!is_whole(header, size))
		return ERR_PTR(-ENOEXEC);
	btf = vmalloc(struct_size(btf, by_id, header->type_len / sizeof(struct btf_type) + 1));
	if (!btf)
		return ERR_PTR(-ENOMEM);
	memset(btf->chains, 0, sizeof(btf->chains));
	btf->file = file;
	btf->types = file + header->hdr_len + header->type_off;
	btf->names = file + header->hdr_len + header->str_off;
	btf->names_size = header->str_len;
	if (index_types(btf, header->type_len))
		return btf;
	vfree(btf);
	return ERR_PTR(-ENOEXEC);
}

/* Takes the result of an open, and closes it. */
static struct etap_btf *read_and_close(struct file *file)
{
	struct etap_btf *btf;
	ssize_t got = 1;
	loff_t size, at = 0;
	void *bytes;

	if (IS_ERR(file))
		return ERR_CAST(file);
	size = min_t(loff_t, i_size_read(file_inode(file)), MAX_SIZE);
	bytes = vmalloc(size + 1);
	while (bytes && at < size && got > 0)
		got = kernel_read(file, bytes + at, size - at, &at);
	fput(file);
	if (!bytes)
		return ERR_PTR(-ENOMEM);
	btf = got < 0 ? ERR_PTR(got) : index_file(bytes, at);
	if (IS_ERR(btf))
		vfree(bytes);
	return btf;
}

static void free_btf(struct etap_btf *btf)
{
	if (btf)
		vfree(btf->file);
	vfree(btf);
}

/* From the parameter btf. It is read while root loads the module, and kept until the unloading. */
static struct etap_btf *given;

static int read_given(const char *path, const struct kernel_param *parameter)
{
	struct etap_btf *btf = read_and_close(filp_open(path, O_RDONLY, 0));

	if (IS_ERR(btf)) {
		pr_err("etap: btf=%s cannot be read, or is not raw BTF\n", path);
		return btf == ERR_PTR(-ENOEXEC) ? -EINVAL : (int)PTR_ERR(btf);
	}
	free_btf(given);
	given = btf;
	return 0;
}

static void free_given(void *unused)
{
	free_btf(given);
}

static const struct kernel_param_ops btf_file = { .set = read_given, .free = free_given };

module_param_cb(btf, &btf_file, NULL, 0);
MODULE_PARM_DESC(btf, "A file with this kernel's BTF, for a kernel that was built without");

/* The caller's /sys may be missing, or of its own making, so sysfs is mounted anew. */
struct etap_btf *etap_btf_get(void)
{
	struct file_system_type *sysfs;
	struct vfsmount *mount;
	struct etap_btf *btf;

	if (given)
		return given;
	sysfs = get_fs_type("sysfs");
	mount = sysfs ? kern_mount(sysfs) : ERR_PTR(-ENODEV);
	if (IS_ERR(mount))
		return ERR_CAST(mount);
	btf = read_and_close(file_open_root_mnt(mount, "kernel/btf/vmlinux", O_RDONLY, 0));
	kern_unmount(mount);
	return btf;
}

void etap_btf_put(struct etap_btf *btf)
{
	if (btf != given)
		free_btf(btf);
}

const struct btf_type *etap_btf_type(const struct etap_btf *btf, u32 id)
{
	static const struct btf_type void_type;

	return id && id < btf->count ? btf->types + btf->by_id[id].offset : &void_type;
}

const struct btf_type *etap_btf_plain_type(const struct etap_btf *btf, u32 id)
{
	const unsigned long aliases = BIT(BTF_KIND_TYPEDEF) | BIT(BTF_KIND_VOLATILE) |
				      BIT(BTF_KIND_CONST) | BIT(BTF_KIND_RESTRICT) |
				      BIT(BTF_KIND_TYPE_TAG);
	const struct btf_type *type = etap_btf_type(btf, id);
	int i;

	for (i = 0; i < MAX_ALIASES && (aliases & BIT(BTF_INFO_KIND(type->info))); i++)
		type = etap_btf_type(btf, type->type);
	return type;
}

const char *etap_btf_name(const struct etap_btf *btf, u32 offset)
{
	return offset < btf->names_size ? btf->names + offset : "";
}

u32 etap_btf_find(const struct etap_btf *btf, const char *name, u32 kind, u32 previous)
{
	u32 id = previous ? btf->by_id[previous].next_in_chain : btf->chains[chain_of(name)];

	for (; id; id = btf->by_id[id].next_in_chain) {
		const struct btf_type *type = etap_btf_type(btf, id);

		if (BTF_INFO_KIND(type->info) == kind &&
		    !strcmp(etap_btf_name(btf, type->name_off), name))
			break;
	}
	return id;
}
