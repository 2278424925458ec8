// SPDX-License-Identifier: MIT
/* Every command, on the fuzzers' seeds on each script that showed a fault, and with small limits. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/limit.h"
#include "util/alloc.h"
#include "fuzz/commands.h"
#include "fuzz/output.h"
#include "fuzz/script.h"
#include "unit.h"

static void run_commands(const char *name, struct out *recording)
{
	for (size_t command = 0; command < nr_commands; command++) {
		const char *fault;

		/* A sanitizer's report goes where the command's messages do, so say where it was. */
		printf("%s: %s\n", name, command_line(command));
		fflush(stdout);
		fault = run_command(command, recording->data, out_size(recording));
		ck_assert_msg(!fault, "%s: %s: %s", name, command_line(command), fault);
	}
}

static void read_file(struct out *out, const char *path)
{
	const size_t room = 1 << 20;
	FILE *file = fopen(path, "re");

	ck_assert_ptr_nonnull(file);
	out_memory(out);
	out->pos = out_room(out, room);
	out->pos += fread(out->pos, 1, room, file);
	fclose(file);
}

/* Closes @text. */
static void replay(const char *name, struct out *text)
{
	static struct script script;
	struct out recording;

	script_parse(&script, text->data, out_size(text));
	ck_assert(script.count > 0 && script.count < SCRIPT_LINES);
	out_close(text);
	out_memory(&recording);
	script_render(&script, &recording, true);
	run_commands(name, &recording);
	out_close(&recording);
}

TEST(every_command_survives_every_script)
{
	char *pattern = xasprintf("%s/tests/fuzz/*/*.script", getenv("ROOT"));
	glob_t found;

	ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct out text;

		read_file(&text, found.gl_pathv[i]);
		replay(basename(found.gl_pathv[i]), &text);
	}
	globfree(&found);
	free(pattern);
}

/* A script has room for so many clients. */
#define LARGEST_CROWD 20

/* In these lines, # is the number of a client, and ## that of its server. */
static const char crowd_names[] = "thread # 0 0 # 0 # # # 0 0 2\n"
				  "thread ## 0 0 ## 0 ## ## ## 0 0 3\n"
				  "channel # 0 0 6 # 1 40# 65535 16777343 ## 2 ##\n"
				  "frame # 0 0 # 0 0 1 7 7 9\n";

static const char *const with_messages[] = { crowd_names,

					     "ipc.send 1000 0 # # 0 # 1\n"
					     "ipc.send 1000 0 # 7# 0 1 1\n"
					     "block.issue 1000 1 ## # 10 4096 ## 1 0 0 1\n"
					     "heap.image 1000 0 1 1 #000 8 0 0 7 1\n"
					     "heap.malloc 1000 0 1 #00 100 #\n"
					     "pthread.lock 1000 0 # #00 0 1\n"
					     "lock.waited 1000 0 # #00 2 500 ## ##\n",

					     "sched.switch 1000 1 0 ##\n"
					     "ipc.recv 1000 1 ## # 0 # 1 0 1\n"
					     "ipc.recv 1000 1 1001 7# 0 1 1 0 1\n"
					     "prof.sample 1000 1 ## 1 # 99\n"
					     "user.depth -1500 1 ## #\n"
					     "sched.switch 3000 1 ## 0 1\n",

					     "block.complete 1000 1 0 # 200000 4096 ## 1 0 0 1\n"
					     "ipc.send #000 1 ## 5# 0 # 1 32 1\n"
					     "ipc.recv 1000 0 # 5# 0 # 1 32 0\n"
					     "etap.lost 1000 0 0 1 900000\n",

					     NULL };

/* TCP on a channel each and on one for all, then datagrams and buffers. The first lines define events. */
static const char *const with_positions[] = { crowd_names,

					      "ipc.send 1000 0 # 0 0 0 0 0x8000\n"
					      "ipc.recv 1000 0 # 0 0 0 0 0x8000\n"
					      "ipc.lost 1000 0 # 1\n"
					      "position.send 1000 0 # # # 0 10 0x1000\n"
					      "position.send 1000 0 # 1 6# #0 10 0x1000\n"
					      "ipc.arrive 1000 0 # 1 #0 10 1\n"
					      "position.send 1000 0 # 7# 7# 0 10 0x800\n"
					      "position.send 1000 0 # 8# 8# 0x#00000000 10 0x400\n",

					      "position.read 1000 1 ## # 0 0 10 0x3200\n"
					      "position.read 1000 1 1001 1 0 #0 10 0x3200\n"
					      "position.read 1000 1 ## 7# 7# 0 10 0xa00\n"
					      "position.read 1000 1 ## 8# 0 0x#00000000 10 0x600\n"
					      "position.send 1000 1 ## # 5# 0 10 0x1200\n"
					      "position.read 1000 0 # # 0 0 10 0x3000\n",

					      NULL };

/* All clients take each step before any takes the next, so their requests are open at once. */
static void write_crowd(struct out *text, const char *const *steps, unsigned int size)
{
	out_memory(text);
	out_str(text, "meta 0 9000000 0 2 0 1\n");
	for (size_t i = 0; steps[i / size]; i++) {
		for (const char *at = steps[i / size]; *at; at++) {
			const bool is_server = !strncmp(at, "##", 2);

			if (*at == '#')
				out_u64(text, 1 + i % size + (is_server ? 1000 : 0));
			else
				out_char(text, *at);
			at += is_server;
		}
	}
}

/* Each size of crowd in turn, so that some spill comes just as its table has to grow. */
TEST(every_command_survives_small_limits)
{
	char *path = xasprintf("%s/tests/fixtures/format-1.etap", getenv("ROOT"));
	struct out input;

	for (unsigned int size = 3; size <= LARGEST_CROWD; size++) {
		limit_ceiling = size / 2 + 1;
		printf("every limit is at most %u\n", limit_ceiling);
		write_crowd(&input, with_messages, size);
		replay("a crowd's messages", &input);
		write_crowd(&input, with_positions, size);
		replay("a crowd's positions", &input);
	}
	limit_ceiling = 5;
	read_file(&input, path);
	run_commands(basename(path), &input);
	out_close(&input);
	free(path);
}

#define IS_TEXT(text) is_text(text, sizeof(text) - 1)
#define IS_JSON(text) is_json(text, sizeof(text) - 1)

TEST(the_judges_tell_good_output_from_bad)
{
	ck_assert(IS_TEXT("a\tb\n\u4e16\U0001f600"));
	ck_assert(!IS_TEXT("\033[2J") && !IS_TEXT("a\0b") && !IS_TEXT("\302\233"));
	ck_assert(!IS_TEXT("\377") && !IS_TEXT("\344\270") && !IS_TEXT("\355\240\200"));
	ck_assert(IS_JSON("{\"a\":[1,-0.5e+3,null,{}],\"b\":\"\\u001b\"}\n{}\n"));
	ck_assert(!IS_JSON("{\"a\":nan}") && !IS_JSON("{\"a\":1,}") && !IS_JSON("{\"a\":01}"));
	ck_assert(!IS_JSON("{\"a\":\"\\x1b\"}") && !IS_JSON("{\"a\":[1}") && !IS_JSON("{} x"));
	ck_assert(is_protobuf("\12\2\10\1", 4) && !is_protobuf("\12\3\10\1", 4));
	ck_assert(!is_protobuf("\12\2\12\1", 4) && !is_page("<i>\"", 4));
}
