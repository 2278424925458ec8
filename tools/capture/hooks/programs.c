// SPDX-License-Identifier: MIT
/* Loads a user's BPF object and attaches its programs. */
#include "capture/hooks/programs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <etap/control.h>
#include <etap/hooks.h>

#include "util/cli.h"
#include "util/out.h"

#define LOG_START "-- BEGIN PROG LOAD LOG --\n"
#define LOG_END "-- END PROG LOAD LOG --"
#define DIAGNOSIS_START "\nVerification failed: "
#define LOG_LINES 12
#define HOOK_PREFIX "/etap_"

static const char *const hook_names[] = {
	"thread_idle",
	"scheduler",
	"malloc",
	"free",
	"mp_alloc",
	"mp_free",
	"object_attach",
	"object_detach",
	"object_trytake",
	"object_take",
	"object_put",
	"timer_timeout",
	NULL,
};

/* libbpf's printer has no context. */
static char *verifier_log;
static char *first_warning;
static bool show_all;

static void note_lines(const char *text)
{
	while (*text) {
		const int length = (int)strcspn(text, "\n");

		cli_note("  %.*s", length, text);
		text += length + (text[length] != 0);
	}
}

__attribute__((format(printf, 2, 0))) static int keep_message(enum libbpf_print_level level,
							      const char *format, va_list arguments)
{
	char *text;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
		return 0;
	if (show_all)
		note_lines(text);
	if (!verifier_log && strstr(text, LOG_START))
		verifier_log = text;
	else if (!first_warning && level == LIBBPF_WARN)
		first_warning = text;
	else
		free(text);
	return 0;
}

static void note_warning(void)
{
	if (first_warning && !show_all)
		note_lines(first_warning);
}

/* Newer kernels go on to explain the refusal. Its place and history, in the middle, are long. */
static void note_diagnosis(char *diagnosis)
{
	const char *suggestion = strstr(diagnosis, "\nSuggestion:");
	char *place = strstr(diagnosis, "\nAt:");

	if (place)
		*place = 0;
	note_lines(diagnosis);
	if (place && suggestion > place)
		note_lines(suggestion + 1);
}

/* The reason follows the instructions and source lines that led to it. */
static int explain_refusal(const struct programs *programs)
{
	char *log = strstr(verifier_log, LOG_START) + strlen(LOG_START);
	char *end = strstr(log, "\nprocessed ") ?: strstr(log, LOG_END);
	const char *name = strchr(verifier_log, '\'');
	char *diagnosis = strstr(log, DIAGNOSIS_START);
	const char *tail;
	int lines = 0;

	if (end)
		*end = 0;
	if (diagnosis)
		*diagnosis++ = 0;
	name = name ? name + 1 : "";
	cli_error("%s: the kernel's verifier refused the program %.*s%s", programs->path,
		  (int)strcspn(name, "'"), name,
		  show_all ? "" : " (--verbose shows its whole log):");
	for (tail = log + strlen(log); tail > log && lines < LOG_LINES; tail--)
		lines += tail[-1] == '\n';
	if (!show_all)
		note_lines(tail + (*tail == '\n'));
	if (!show_all && diagnosis)
		note_diagnosis(diagnosis);
	return 1;
}

static int check_section(const struct programs *programs, const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);
	const char *hook = strstr(section, HOOK_PREFIX);
	const char *closest;

	if (!hook || strncmp(section, "raw_t", 5) != 0)
		return 0;
	hook += strlen(HOOK_PREFIX);
	for (const char *const *name = hook_names; *name; name++)
		if (!strcmp(hook, *name))
			return 0;
	closest = cli_closest(hook, hook_names);
	if (closest)
		return cli_error("%s: there is no hook '%s'; did you mean %s?", programs->path,
				 hook, closest);
	return cli_error("%s: there is no hook '%s'; 'etap hook --help' lists them", programs->path,
			 hook);
}

int programs_open(struct programs *programs)
{
	struct bpf_program *program;
	int status = 0;

	show_all = programs->verbose;
	libbpf_set_print(keep_message);
	if (access(programs->path, R_OK))
		return cli_error("%s: %m", programs->path);
	programs->object = bpf_object__open_file(programs->path, NULL);
	if (!programs->object) {
		cli_error(
			"%s: not a usable BPF object; build one with 'clang -O2 -g -target bpf -c'",
			programs->path);
		note_warning();
		return 1;
	}
	if (!bpf_object__next_program(programs->object, NULL))
		return cli_error("%s: holds no program; define one with ETAP_HOOK()",
				 programs->path);
	bpf_object__for_each_program(program, programs->object)
		status |= check_section(programs, program);
	return status;
}

int programs_load(struct programs *programs)
{
	int error;

	free(first_warning);
	first_warning = NULL;
	error = bpf_object__load(programs->object);
	if (!error)
		return 0;
	if (verifier_log)
		return explain_refusal(programs);
	if (error == -EPERM)
		return cli_error(
			"%s: not allowed to load BPF programs; run as root, or with CAP_BPF and "
			"CAP_PERFMON",
			programs->path);
	cli_error("%s: cannot be loaded: %s", programs->path, strerror(-error));
	note_warning();
	return 1;
}

int programs_attach(struct programs *programs, struct etap_control *control)
{
	struct etap_ioc_header call = { .size = sizeof(call) };
	struct bpf_program *program;

	bpf_object__for_each_program(program, programs->object) {
		struct bpf_link *link;

		if (!bpf_program__autoload(program))
			continue;
		link = bpf_program__attach(program);
		if (!link)
			return cli_error("%s: cannot attach %s to %s: %s", programs->path,
					 bpf_program__name(program),
					 bpf_program__section_name(program),
					 errno == EINVAL ? "it reads past the end of its context" :
							   strerror(errno));
		GROW(programs->links, programs->capacity, programs->count + 1);
		programs->links[programs->count++] = link;
	}
	if (ioctl(etap_control_fd(control), ETAP_IOC_START_POINTS, &call))
		return cli_error("this kernel cannot provide a hook that %s uses: %m",
				 programs->path);
	return 0;
}

void programs_detach(struct programs *programs)
{
	struct bpf_program *program;

	if (!programs->count)
		return;
	while (programs->count)
		bpf_link__destroy(programs->links[--programs->count]);
	bpf_object__for_each_program(program, programs->object) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) &&
		    info.recursion_misses)
			cli_warn("%s missed %s hits that interrupted its own run",
				 bpf_program__name(program), COUNT(info.recursion_misses));
	}
}

void programs_close(struct programs *programs)
{
	programs_detach(programs);
	bpf_object__close(programs->object);
	free(programs->links);
	free(verifier_log);
	free(first_warning);
	verifier_log = NULL;
	first_warning = NULL;
}
