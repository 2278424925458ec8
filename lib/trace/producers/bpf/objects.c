// SPDX-License-Identifier: MIT
/* Opens the embedded objects, and keeps what the kernel's BTF says of their types and places. */
#include "trace/producers/bpf/objects.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bpf/hooks/wire.h"
#include "chunks_object.h"
#include "frequent_object.h"
#include "hooks_object.h"
#include "stacks_object.h"
#include "trace/producers/bpf/kernel_types.h"

/* More than any object has that is used beside the module, whose mappings a child would hold. */
#define MANY_LINKS 32

/* Unless they are hidden, arm64 looks both labels up in its GOT, where local ones share one entry. */
#define EMBED(name, path)                                                                  \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ": .incbin \"" path "\"\n" #name \
		"_end:\n.popsection");                                                     \
	extern __attribute__((visibility("hidden"))) const char name[], name##_end[]

EMBED(hooks_object, HOOKS_OBJECT);
EMBED(stacks_object, STACKS_OBJECT);
EMBED(chunks_object, CHUNKS_OBJECT);
EMBED(frequent_object, FREQUENT_OBJECT);

static const struct {
	const char *start, *end;
} objects[EMBEDDED_OBJECTS] = {
	[EMBEDDED_HOOKS] = { hooks_object, hooks_object_end },
	[EMBEDDED_STACKS] = { stacks_object, stacks_object_end },
	[EMBEDDED_CHUNKS] = { chunks_object, chunks_object_end },
	[EMBEDDED_FREQUENT] = { frequent_object, frequent_object_end },
};

static const struct kind {
	const char *word; /* in a section's name */
	const char *prefix; /* of its places' names in BTF */
	enum bpf_attach_type attach_type; /* 0 for one that is called, and not attached */
} kinds[] = {
	{ HOOK_SECTION "/tp_btf/", "btf_trace_", BPF_TRACE_RAW_TP },
	{ HOOK_SECTION "/iter/", "bpf_iter_", BPF_TRACE_ITER },
	{ HOOK_SECTION "/fentry/", "", BPF_TRACE_FENTRY },
	{ HOOK_SECTION "/fexit/", "", BPF_TRACE_FEXIT },
	{ HOOK_SECTION "/syscall/", "", 0 },
};

#define SYMBOL_NAMES(name, names) names,
static const char *const symbols[] = { HOOK_SYMBOLS(SYMBOL_NAMES) };

static struct {
	int handler; /* libbpf's, for HOOK_SECTION; 0 until it is registered */
	int types; /* a file of the kernel's types that the objects use */
	bool searched;
	pid_t opener; /* of the latest object */
	struct intern places; /* name -> its id in the kernel's BTF, or 0 */
} kernel;

int embedded_log(enum libbpf_print_level level, const char *format, va_list list)
{
	return level != LIBBPF_DEBUG && getenv("ETAP_BPF_LOG") ? vfprintf(stderr, format, list) : 0;
}

/* NULL for a program that libbpf aims by itself. */
static const struct kind *kind_of(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strncmp(section, kinds[i].word, strlen(kinds[i].word)))
			return &kinds[i];
	return NULL;
}

/*
 * Adds each of @names, which has commas between them, to the table. Returns the id of the first that
 * the kernel has, or 0.
 */
static uint32_t first_of(const char *prefix, const char *names)
{
	bool ruled_out = false;
	uint32_t found = 0;
	char name[128];

	for (size_t length; *names; names += length + !!names[length]) {
		const bool rules_out = *names == '!';
		uint32_t key, id;

		names += rules_out;
		length = strcspn(names, ",");
		snprintf(name, sizeof(name), "%s%.*s", rules_out ? "" : prefix, (int)length, names);
		key = intern_string(&kernel.places, name);
		id = key ? *intern_value(&kernel.places, key) : 0;
		ruled_out |= rules_out && id;
		if (!found && !ruled_out)
			found = id;
	}
	return found;
}

static uint32_t first_place(const struct bpf_program *program)
{
	const struct kind *kind = kind_of(program);
	const char *section = bpf_program__section_name(program);

	return kind ? first_of(kind->prefix, section + strlen(kind->word)) : 0;
}

bool embedded_has_place(const struct bpf_program *program)
{
	return first_place(program);
}

/* A 64-bit load takes two instructions, each with one half of the number. */
static void fill_in_symbols(struct bpf_program *program)
{
	struct bpf_insn *at = (struct bpf_insn *)bpf_program__insns(program);
	const struct bpf_insn *end = at + bpf_program__insn_cnt(program);

	for (; at < end; at++) {
		uint32_t id;

		if (at->code != (BPF_LD | BPF_IMM | BPF_DW) || at->src_reg ||
		    (at[1].imm != HOOK_LOAD_VARIABLE && at[1].imm != HOOK_LOAD_PRESENCE))
			continue;
		id = first_of("", symbols[at->imm]);
		if (at[1].imm == HOOK_LOAD_VARIABLE)
			at->src_reg = BPF_PSEUDO_BTF_ID;
		at->imm = at->src_reg ? (int32_t)id : id != 0;
		at[1].imm = 0;
	}
}

/*
 * libbpf calls this just before it loads a program. Had it known the type any earlier, it would
 * have read all of the kernel's BTF a second time.
 */
static int aim(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	(void)cookie;
	fill_in_symbols(program);
	if (!kind_of(program)->attach_type) {
		options->prog_flags |= BPF_F_SLEEPABLE;
		return bpf_program__set_type(program, BPF_PROG_TYPE_SYSCALL);
	}
	options->attach_btf_id = first_place(program);
	return bpf_program__set_type(program, BPF_PROG_TYPE_TRACING);
}

static struct bpf_object *open_object(enum embedded_object which)
{
	const char *start = objects[which].start, *end = objects[which].end;
	char path[32];
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	struct bpf_program *program;
	struct bpf_object *object;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", kernel.types);
	object = bpf_object__open_mem(start, end - start, &options);
	if (!object)
		return NULL;
	bpf_object__for_each_program(program, object) {
		if (kind_of(program))
			bpf_program__set_expected_attach_type(program,
							      kind_of(program)->attach_type);
		first_place(program);
	}
	return object;
}

/* @object is the one that is open already. */
static int search_kernel(struct bpf_object *object, enum embedded_object which)
{
	struct bpf_object *others[EMBEDDED_OBJECTS] = { 0 };
	const struct btf *own[EMBEDDED_OBJECTS];
	int error = 0;

	for (size_t i = 0; i < sizeof(symbols) / sizeof(*symbols); i++)
		first_of("", symbols[i]);
	for (enum embedded_object i = 0; i < EMBEDDED_OBJECTS && !error; i++) {
		others[i] = i == which ? NULL : open_object(i);
		if (i == which || others[i])
			own[i] = bpf_object__btf(others[i] ?: object);
		else
			error = -errno ?: -ENOMEM;
	}
	error = error ?: kernel_types_search(own, EMBEDDED_OBJECTS, &kernel.places, kernel.types);
	kernel.searched = !error;
	for (enum embedded_object i = 0; i < EMBEDDED_OBJECTS; i++)
		bpf_object__close(others[i]);
	return error;
}

static int prepare(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = aim);
	int handler;

	kernel.types = memfd_create("etap-types", MFD_CLOEXEC);
	if (kernel.types < 0)
		return -errno;
	handler = libbpf_register_prog_handler(HOOK_SECTION "/", BPF_PROG_TYPE_RAW_TRACEPOINT, 0,
					       &options);
	if (handler < 0) {
		close(kernel.types);
		return handler;
	}
	kernel.handler = handler;
	return 0;
}

struct bpf_object *embedded_open(enum embedded_object which)
{
	int error = kernel.handler ? 0 : prepare();
	struct bpf_object *object = error ? NULL : open_object(which);

	kernel.opener = getpid();
	if (object && !kernel.searched)
		error = search_kernel(object, which);
	if (!error)
		return object;
	bpf_object__close(object);
	errno = -error;
	return NULL;
}

/* A bpffs that is mounted nowhere, and ends with its descriptor; or -1. */
static int open_private_bpffs(void)
{
	const int context = fsopen("bpf", FSOPEN_CLOEXEC);
	int folder = -1;

	if (context < 0)
		return -1;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		folder = fsmount(context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return folder;
}

/* In a child of a process that may have threads. Ends once nobody else has @folder. */
static __attribute__((noreturn)) void outlive_parent(int folder, int parent_has_it)
{
	char nothing;

	folder = fcntl(folder, F_DUPFD, 2);
	dup2(parent_has_it, 0);
	dup2(folder, 1);
	close_range(2, ~0U, 0);
	while (read(0, &nothing, 1) < 0 && errno == EINTR)
		;
	_exit(0);
}

/* Has a process that nobody waits for be the last to close @folder. */
static void close_in_background(int folder)
{
	int ends[2] = { -1, -1 };
	const pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (!child && !fork())
		outlive_parent(folder, ends[0]);
	if (!child)
		_exit(0);
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	close(folder);
	close(ends[0]);
	close(ends[1]);
}

/*
 * Closing a link to a function waits for a grace period of tasks RCU, a quarter of a second each.
 * When a file system drops a link's last reference, a worker of the kernel does that waiting. So
 * the links are pinned in one, which then goes. Without CAP_SYS_ADMIN, this process waits.
 * On Linux 6.1 whoever closes the file system waits, which for many links is worth another process.
 */
void embedded_detach(struct bpf_link *const *links, size_t count)
{
	/* A forked child has only copies of the links, and for each new bpffs the kernel runs modprobe. */
	const int folder = count && getpid() == kernel.opener ? open_private_bpffs() : -1;
	size_t pinned = 0;
	char path[64];

	for (size_t i = 0; i < count; i++) {
		struct bpf_link *link = links[i];

		snprintf(path, sizeof(path), "/proc/self/fd/%d/%zu", folder, i);
		if (link && folder >= 0)
			pinned += !bpf_obj_pin(bpf_link__fd(link), path);
		bpf_link__destroy(link);
	}
	if (pinned >= MANY_LINKS)
		close_in_background(folder);
	else if (folder >= 0)
		close(folder);
}
