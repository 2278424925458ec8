// SPDX-License-Identifier: MIT
/* As for the hooks, libbpf gets only the kernel's types that are used, and is told each place's id. */
#include "capture/operations/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include "chunks_object.h"
#include "trace/producers/bpf/kernel_types.h"
#include "util/xtable.h"

#define SECTION "chunks/"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"chunks_object: .incbin \"" CHUNKS_OBJECT "\"\n"
	"chunks_object_end:\n"
	".popsection");
/* Unless they are hidden, arm64 looks both up in its GOT, where local labels share one entry. */
extern __attribute__((visibility("hidden"))) const char chunks_object[], chunks_object_end[];

static __attribute__((format(printf, 2, 0))) int links_log_if_asked(enum libbpf_print_level level,
							      const char *format, va_list list)
{
	return level != LIBBPF_DEBUG && getenv("ETAP_BPF_LOG") ? vfprintf(stderr, format, list) : 0;
}

/* As for the hooks: pinned in a bpffs that then goes, links are closed by a worker of the kernel. */
static void links_destroy(struct bpf_link **links, size_t count)
{
	const int context = count ? fsopen("bpf", FSOPEN_CLOEXEC) : -1;
	const int folder = context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) ?
				   -1 :
				   fsmount(context, FSMOUNT_CLOEXEC, 0);
	char path[64];

	for (size_t i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d/%zu", folder, i);
		if (folder >= 0)
			bpf_obj_pin(bpf_link__fd(links[i]), path);
		bpf_link__destroy(links[i]);
	}
	close(context);
	close(folder);
}

static bool is_of_sockets(const struct bpf_program *program)
{
	return !strncmp(bpf_program__section_name(program), SECTION, strlen(SECTION));
}

static uint64_t *place_of(struct intern *places, const struct bpf_program *program)
{
	const char *function = strrchr(bpf_program__section_name(program), '/') + 1;

	return intern_value(places, xintern(places, function, strlen(function)));
}

/* Had libbpf known the type before it loads a program, it would have read all of the kernel's BTF. */
static int aim(struct bpf_program *program, struct bpf_prog_load_opts *options, long places)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	options->attach_btf_id = *place_of((struct intern *)places, program);
	return bpf_program__set_type(program, BPF_PROG_TYPE_TRACING);
}

/* A kernel without IPv6 has no place for two of them. */
static int choose(struct bpf_object *object, struct intern *places,
		  const struct chunk_settings *settings, bool tls)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		const char *name = bpf_program__name(program);
		const bool at_exit = strstr(bpf_program__section_name(program), "/fexit/");
		bool wanted = tls;

		if (is_of_sockets(program)) {
			wanted = *place_of(places, program);
			if (!wanted && !strstr(name, "udp6"))
				return -EOPNOTSUPP;
			wanted &= settings->local_reads || strcmp(name, "on_unix_read") != 0;
			bpf_program__set_expected_attach_type(program, at_exit ? BPF_TRACE_FEXIT :
										 BPF_TRACE_FENTRY);
		}
		bpf_program__set_autoload(program, wanted);
	}
	return 0;
}

static int load(struct chunk_programs *programs, struct intern *places, int types, int map,
		const struct chunk_settings *settings, bool tls)
{
	char path[32];
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	struct bpf_program *program;
	struct bpf_object *object;
	int error;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", types);
	object = bpf_object__open_mem(chunks_object, chunks_object_end - chunks_object, &options);
	if (!object)
		return -errno;
	programs->object = object;
	bpf_object__for_each_program(program, object)
		if (is_of_sockets(program))
			place_of(places, program);
	bpf_map__set_autocreate(bpf_object__find_map_by_name(object, "tls_calls"), tls);
	error = kernel_types_search(bpf_object__btf(object), places, types);
	error = error ?: choose(object, places, settings, tls);
	error = error ?: bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "rings"), map);
	error = error ?: bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
						    settings, sizeof(*settings));
	return error ?: bpf_object__load(object);
}

static int keep_link(struct chunk_programs *programs, struct bpf_link *link)
{
	if (!link)
		return -errno;
	GROW(programs->links, programs->links_capacity, programs->nr_links + 1);
	programs->links[programs->nr_links++] = link;
	return 0;
}

static int attach(struct chunk_programs *programs)
{
	struct bpf_program *program;
	int error = 0;

	bpf_object__for_each_program(program, programs->object)
		if (!error && is_of_sockets(program) && bpf_program__autoload(program))
			error = keep_link(programs, bpf_program__attach_trace(program));
	return error;
}

int chunk_programs_start(struct chunk_programs *programs, int map,
			 const struct chunk_settings *settings, bool tls)
{
	/* libbpf 1.1 keeps a freed table when its last handler goes, so this one stays. */
	static struct intern places;
	static int handler;
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)&places,
		    .prog_prepare_load_fn = aim);
	const libbpf_print_fn_t before = libbpf_set_print(links_log_if_asked);
	const int types = memfd_create("etap-types", MFD_CLOEXEC);
	int error = types < 0 ? -errno : 0;

	if (handler <= 0)
		handler = libbpf_register_prog_handler(SECTION, BPF_PROG_TYPE_RAW_TRACEPOINT, 0,
						       &options);
	error = handler < 0 ? handler : error;
	error = error ?: load(programs, &places, types, map, settings, tls);
	error = error ?: attach(programs);
	libbpf_set_print(before);
	close(types);
	return error;
}

int chunk_programs_probe(struct chunk_programs *programs, const char *program, const char *path,
			 uint64_t offset, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie);
	const libbpf_print_fn_t before = libbpf_set_print(links_log_if_asked);
	const int error = keep_link(
		programs, bpf_program__attach_uprobe_opts(
				  bpf_object__find_program_by_name(programs->object, program), -1,
				  path, offset, &options));

	libbpf_set_print(before);
	return error;
}

void chunk_programs_skipped(const struct chunk_programs *programs, uint64_t *of_unix,
			    uint64_t *of_rest)
{
	struct bpf_program *program;

	*of_unix = *of_rest = 0;
	bpf_object__for_each_program(program, programs->object) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			*(strstr(bpf_program__name(program), "unix") ? of_unix : of_rest) +=
				info.recursion_misses;
	}
}

void chunk_programs_free(struct chunk_programs *programs)
{
	links_destroy(programs->links, programs->nr_links);
	bpf_object__close(programs->object);
	free(programs->links);
	*programs = (struct chunk_programs){ 0 };
}
