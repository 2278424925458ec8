// SPDX-License-Identifier: MIT
/* Every way to read a recording, and the rules for what comes out. */
#include "commands.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/out.h"
#include "must.h"
#include "output.h"

#define MAX_WORDS 16
#define MAX_OUTPUT (32 << 20)

/* @ is the recording, and @2 a copy of it. A command that reads recordings belongs here. */
static const struct command {
	const char *line;
	bool (*is_sound)(const char *output, size_t size);
} commands[] = {
	{ "why @", is_text },
	{ "why --json @", is_json },
	{ "why --request 1 @", is_text },
	{ "why --span outer --slowest 2 @", is_text },
	{ "why --client client --server 2 --over 1us --from +1us --to +2ms @", is_text },
	{ "dump @", is_text },
	{ "dump --json @", is_json },
	{ "dump --wall -p 1 -e sched,user.*,ipc --from +1us --to +2ms @", is_text },
	{ "info @", is_text },
	{ "info --json @", is_json },
	{ "list -v -i @", is_text },
	{ "list -i @", is_text },
	{ "list --json -i @", is_json },
	{ "stat --histogram @", is_text },
	{ "stat --objects --top 2 --interval 1ms @", is_text },
	{ "stat --json --objects --histogram --width 7 -p 1 @", is_json },
	{ "spy @", is_text },
	{ "spy -v --mach-msg all --lifecycle all --event-index --raw-timestamps @", is_text },
	{ "spy --json --mach-msg all --lifecycle all -p 1 @", is_json },
	{ "spy --summary @", is_text },
	{ "spy --summary=dot --by-name @", is_text },
	{ "spy --summary --json @", is_json },
	{ "locks --all --stacks @", is_text },
	{ "locks -p 1 --top 2 @", is_text },
	{ "locks --json --all @", is_json },
	{ "leaks @", is_text },
	{ "leaks --kernel --sort peak @", is_text },
	{ "leaks --json --sort allocations @", is_json },
	{ "leaks --json --kernel @", is_json },
	{ "prof @", is_text },
	{ "prof --by line --inlines --sort total --json @", is_json },
	{ "prof --callees main --from +1us @", is_text },
	{ "prof --list main @", is_text },
	{ "prof --format flame @", is_page },
	{ "prof --format folded @", is_text },
	{ "prof --format pprof @", NULL },
	{ "export --format perfetto -o - @", is_protobuf },
	{ "export --format perfetto -o - -p 1 --from +1us --to +2ms @", is_protobuf },
	{ "export --format ctf -o out.ctf @", NULL },
	{ "export --format otlp -o - @", is_json },
	{ "report -o - @", is_page },
	{ "report -o - -p 1 --from +1us --to +2ms @", is_page },
	{ "why --json --span * @", is_json },
	{ "prof --span outer @", is_text },
	{ "sums 0 @", NULL },
	{ "sums 300 @", NULL },
	{ "sums 3000 @", NULL },
	{ "copy @", NULL },
	{ "why @ @2", is_text },
	{ "why --json --span * @ @2", is_json },
	{ "report -o - @ @2", is_page },
};

const size_t nr_commands = ARRAY_SIZE(commands);

extern const struct cli_command *const __start_etap_commands[], *const __stop_etap_commands[];

static char scratch[] = "/tmp/etap-fuzz.XXXXXX", paths[2][32];
static int inputs[2], outputs[2], originals[2], home, folder;

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *at)
{
	(void)status, (void)type, (void)at;
	return remove(name);
}

static void clean_up(void)
{
	nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void set_up(void)
{
	must(mkdtemp(scratch));
	atexit(clean_up);
	home = open(".", O_PATH);
	folder = open(scratch, O_PATH);
	for (int i = 0; i < 2; i++) {
		inputs[i] = memfd_create("recording", 0);
		must(!fchmod(inputs[i], 0600));
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", inputs[i]);
		outputs[i] = memfd_create("output", 0);
		originals[i] = dup(STDOUT_FILENO + i);
	}
	/* A command that prints without end is killed. */
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MAX_OUTPUT, MAX_OUTPUT });
}

static int dispatch(const char *line)
{
	char *words = xstrdup(line), *rest, *argv[MAX_WORDS + 1] = { 0 };
	const struct cli_command *const *row = __start_etap_commands;
	int argc = 0, status;

	for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		argv[argc++] = *word == '@' ? paths[word[1] == '2'] : word;
	while (strcmp((*row)->name, words) != 0)
		must(++row < __stop_etap_commands);
	cli_start("etap", *row);
	status = (*row)->run(argc, argv);
	fflush(stdout);
	free(words);
	return status;
}

/* Empties the file too. */
static bool holds(int fd, bool (*is_sound)(const char *output, size_t size))
{
	size_t size = lseek(fd, 0, SEEK_CUR);
	char *output = xcalloc(size + 1, 1);
	bool sound = pread(fd, output, size, 0) == (ssize_t)size &&
		     (!is_sound || is_sound(output, size));

	free(output);
	must(!ftruncate(fd, 0) && !lseek(fd, 0, SEEK_SET));
	return sound;
}

static void redirect(const int to[2], int place)
{
	must(dup2(to[0], STDOUT_FILENO) >= 0 && dup2(to[1], STDERR_FILENO) >= 0 && !fchdir(place));
}

const char *command_line(uint64_t number)
{
	return commands[number % nr_commands].line;
}

const char *run_command(uint64_t number, const void *recording, size_t size)
{
	const struct command *command = &commands[number % nr_commands];
	bool explained, output_is_sound, messages_are_sound;
	int status;

	if (!*paths[0])
		set_up();
	for (int i = 0; i < 2; i++)
		must(pwrite(inputs[i], recording, size, 0) == (ssize_t)size &&
		     !ftruncate(inputs[i], size));
	redirect(outputs, folder);
	status = dispatch(command->line);
	redirect(originals, home);
	explained = !status || lseek(outputs[1], 0, SEEK_CUR);
	output_is_sound = holds(outputs[0], command->is_sound);
	messages_are_sound = holds(outputs[1], is_text);
	if (!output_is_sound)
		return "its output is malformed";
	if (!messages_are_sound)
		return "its messages are malformed";
	return explained ? NULL : "it failed without a message";
}
