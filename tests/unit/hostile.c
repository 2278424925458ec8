// SPDX-License-Identifier: MIT
/* Every command, on the fuzzers' seeds and on each script that showed a fault. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "fuzz/commands.h"
#include "fuzz/output.h"
#include "fuzz/script.h"
#include "unit.h"

static void replay(const char *path)
{
	static struct script script;
	static char text[1 << 16];
	FILE *file = fopen(path, "re");
	struct out recording;

	ck_assert_ptr_nonnull(file);
	script_parse(&script, text, fread(text, 1, sizeof(text), file));
	fclose(file);
	ck_assert_uint_gt(script.count, 0);
	out_memory(&recording);
	script_render(&script, &recording, true);
	for (size_t command = 0; command < nr_commands; command++) {
		const char *fault;

		/* A sanitizer's report goes where the command's messages do, so say where it was. */
		printf("%s: %s\n", basename(path), command_line(command));
		fflush(stdout);
		fault = run_command(command, recording.data, out_size(&recording));
		ck_assert_msg(!fault, "%s: %s: %s", path, command_line(command), fault);
	}
	out_close(&recording);
}

TEST(every_command_survives_every_script)
{
	char *pattern = xasprintf("%s/tests/fuzz/*/*.script", getenv("ROOT"));
	glob_t found;

	ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay(found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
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
