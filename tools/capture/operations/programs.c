// SPDX-License-Identifier: MIT
/* Chooses the programs that the settings need, and keeps their links. */
#include "capture/operations/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "trace/producers/bpf/objects.h"
#include "util/alloc.h"

static bool name_has(const struct bpf_program *program, const char *word)
{
	return strstr(bpf_program__name(program), word);
}

static int choose(struct bpf_object *object, const struct chunk_settings *settings, bool tls)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		bool wanted = name_has(program, "tls") ? tls : embedded_has_place(program);

		/* A kernel may be built without IPv6. */
		if (!wanted && !name_has(program, "tls") && !name_has(program, "udp6"))
			return -EOPNOTSUPP;
		wanted &= settings->local_reads || !name_has(program, "unix_read");
		bpf_program__set_autoload(program, wanted);
	}
	return bpf_map__set_autocreate(bpf_object__find_map_by_name(object, "tls_calls"), tls);
}

static int load(struct bpf_object *object, int map, const struct chunk_settings *settings, bool tls)
{
	int error = choose(object, settings, tls);

	error = error ?: bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "rings"), map);
	error = error ?:
			bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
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
		if (!error && !name_has(program, "tls") && bpf_program__autoload(program))
			error = keep_link(programs, bpf_program__attach_trace(program));
	return error;
}

int chunk_programs_start(struct chunk_programs *programs, int map,
			 const struct chunk_settings *settings, bool tls)
{
	const libbpf_print_fn_t before = libbpf_set_print(embedded_log);
	int error;

	programs->object = embedded_open(EMBEDDED_CHUNKS);
	error = programs->object ? load(programs->object, map, settings, tls) : -errno;
	error = error ?: attach(programs);
	libbpf_set_print(before);
	return error;
}

int chunk_programs_probe(struct chunk_programs *programs, const char *program, const char *path,
			 uint64_t offset, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie);
	const libbpf_print_fn_t before = libbpf_set_print(embedded_log);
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
			*(name_has(program, "unix") ? of_unix : of_rest) += info.recursion_misses;
	}
}

void chunk_programs_free(struct chunk_programs *programs)
{
	embedded_detach(programs->links, programs->nr_links);
	bpf_object__close(programs->object);
	free(programs->links);
	*programs = (struct chunk_programs){ 0 };
}
