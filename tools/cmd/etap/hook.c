// SPDX-License-Identifier: MIT
/* etap hook: runs a user's BPF programs at the twelve hooks, and prints their maps. */
#include <stdlib.h>

#include <bpf/libbpf.h>

#include "print/hooks/maps.h"
#include "capture/hooks/programs.h"
#include "util/options.h"
#include "util/parse.h"
#include "capture/source/source.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap hook [OPTION]... FILE.bpf.o [-- COMMAND [ARGUMENT]...]\n"
	     "Runs the BPF programs in FILE until Ctrl-C, or until COMMAND ends, then prints their\n"
	     "maps and variables. Records of ring buffers are printed as they come.\n"
	     "\n"),
	TAKES(DURATION),
	TAKES_AS(INTERVAL, "also print the maps each TIME"),
	TAKES_AS(TOP, "the N largest entries of each hash map (default 20)"),
	TAKES_AS(JSON, "one JSON object for each entry, all of them"),
	TAKES_AS(VERBOSE, "show all that libbpf and the verifier say"),
	TEXT("\n"
	     "Write the programs with ETAP_HOOK(NAME) from <etap/bpf.h>. The hooks are thread_idle,\n"
	     "scheduler, malloc, free, mp_alloc, mp_free, object_attach, object_detach,\n"
	     "object_trytake, object_take, object_put and timer_timeout.\n"
	     "\n"
	     "Example:\n"
	     "  clang -O2 -g -target bpf -I/usr/include/$(gcc -dumpmachine) -c slabs.bpf.c\n"
	     "  etap hook slabs.bpf.o -- find /usr -name core\n"),
	{},
};

struct run {
	struct source source;
	struct programs programs;
	struct typed typed;
	uint64_t interval;
	size_t top;
};

static void parse(struct run *run, int argc, char **argv)
{
	const int words = cli_split_command(argc, argv, &run->source.command);
	int option;

	while ((option = cli_option(words, argv))) {
		if (option == OPT_INTERVAL)
			run->interval = cli_duration("--interval", optarg, NS_PER_S);
		else if (option == OPT_TOP)
			run->top = cli_count("--top", optarg, 0, UINT32_MAX) ?: UINT32_MAX;
		else if (option == OPT_JSON)
			run->typed.json = true;
		else if (option == OPT_VERBOSE)
			run->programs.verbose = true;
		else
			source_option(&run->source, option, optarg);
	}
	if (words - optind != 1)
		cli_usage("give one BPF object file; a command goes after --");
	run->programs.path = argv[optind];
}

static void watch(struct run *run, struct map_rings *rings)
{
	uint64_t printed = trace_meta(run->source.trace)->start;
	const struct trace_record *record;
	int step;

	while ((step = source_next(&run->source, &record)) > 0) {
		if (step != TRACE_IDLE)
			continue;
		map_rings_drain(rings);
		if (run->interval && record->time > printed &&
		    record->time - printed >= run->interval) {
			maps_print(&run->typed, run->programs.object, run->top);
			out_str(run->typed.out, run->typed.json ? "" : "\n");
			printed = record->time - (record->time - printed) % run->interval;
		}
		if (!out_flush(run->typed.out))
			return;
	}
}

static int run_programs(struct run *run)
{
	struct map_rings *rings;
	struct out out;
	int status;

	out_stdout(&out);
	run->typed.out = &out;
	run->typed.btf = bpf_object__btf(run->programs.object);
	run->typed.trace = run->source.trace;
	rings = map_rings_open(&run->typed, run->programs.object);
	status = programs_attach(&run->programs, trace_control(run->source.trace));
	if (!status) {
		if (!run->source.command)
			cli_note("the programs are running");
		watch(run, rings);
		programs_detach(&run->programs);
		while (map_rings_drain(rings))
			;
		maps_print(&run->typed, run->programs.object, run->top);
	}
	map_rings_close(rings);
	run->typed.out = NULL;
	return out_close(&out) ?: status;
}

static int hook_main(int argc, char **argv)
{
	static const char *const none[] = { NULL };
	struct run run = { .source = { .quiet = true, .defaults = none }, .top = 20 };
	int status, command_status;

	parse(&run, argc, argv);
	run.source.needs_module = "etap hook";
	status = programs_open(&run.programs) ?: source_open(&run.source);
	if (!status)
		status = programs_load(&run.programs) ?: run_programs(&run);
	programs_close(&run.programs);
	command_status = source_close(&run.source);
	return status ?: command_status;
}

ETAP_COMMAND(hook, CLI_CAPTURE, "run your own BPF programs at the hooks", help, hook_main);
