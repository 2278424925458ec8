// SPDX-License-Identifier: MIT
/* Addresses get the names that the compiler gave them, wherever the debug data is kept. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"
#include "trace/symbols/dwfl.h"
#include "trace/symbols/symbols.h"
#include "unit.h"

#define AS_SERVER \
	"mkdir -p buildid/0123456789abcdef && mv lib.debug buildid/0123456789abcdef/debuginfo"

static struct sym_cache *cache;
static struct sym_space *space;
static uintptr_t hidden;
static char here[512];

static void shell(const char *command)
{
	ck_assert_msg(!system(command), "%s", command); /* NOLINT(cert-env33-c) */
}

/* Loads a stripped library whose static function "hidden" is on line 2; lib.debug names it. */
static void start(const char *then)
{
	void *(*where)(void);
	void *library;

	ck_assert(!chdir(mkdtemp((char[]){ "libXXXXXX" })));
	shell("printf '\\nstatic int hidden(int x) { return x * 3; }\\n"
	      "void *where(void) { return hidden; }\\n' >lib.c && "
	      "cc -g -O1 -shared -fPIC -Wl,--build-id=0x0123456789abcdef -o lib.so lib.c && "
	      "objcopy --only-keep-debug lib.so lib.debug && strip lib.so");
	shell(then);
	library = dlopen("./lib.so", RTLD_NOW);
	ck_assert(library);
	*(void **)&where = dlsym(library, "where");
	hidden = (uintptr_t)where();
	cache = sym_cache_new();
	space = sym_space_new(cache, getpid());
	ck_assert(!sym_space_load(space));
	strcpy(here, "file://");
	ck_assert(getcwd(here + 7, sizeof(here) - 7));
	setenv("DEBUGINFOD_CACHE_PATH", "downloads", 1);
}

static void allow_downloads(const char *urls, unsigned int seconds)
{
	char *program = realpath("/proc/self/exe", NULL), downloader[4200];

	*strrchr(program, '/') = 0;
	snprintf(downloader, sizeof(downloader), "%s/../../lib/etap-debuginfod", program);
	ck_assert(!sym_allow_downloads(downloader, urls, seconds));
	free(program);
}

static const char *function_at(struct sym_space *in, uint64_t address)
{
	struct sym_frame frames[SYM_MAX_INLINED];

	sym_name(sym_space_find(in, address), SYM_LINES, frames);
	return frames[0].function;
}

static void expect(const char *function)
{
	struct sym_place place = sym_space_find(space, hidden + 1);
	struct sym_frame frames[SYM_MAX_INLINED];

	ck_assert_uint_eq(sym_name(place, SYM_LINES, frames), 1);
	ck_assert_pstr_eq(frames[0].function, function);
	ck_assert_uint_eq(frames[0].line, function ? 2 : 0);
	ck_assert_uint_eq(frames[0].start, function ? 0 : place.offset - 1);
	sym_space_free(space);
	sym_cache_free(cache);
}

TEST(a_stripped_function_has_a_start_and_no_neighbours_name)
{
	start("true");
	expect(NULL);
}

TEST(code_without_an_unwind_entry_is_not_its_neighbours)
{
	struct sym_frame frames[SYM_MAX_INLINED];
	struct sym_place place;

	start("printf '.text\\n.fill 256\\n.section .note.GNU-stack,\"\"\\n' >bare.s && "
	      "cc -O1 -shared -fPIC -s -o lib.so lib.c bare.s");
	place = sym_space_find(space, hidden + 128);
	sym_name(place, SYM_LINES, frames);
	ck_assert(!frames[0].function && !frames[0].start);
	ck_assert(sym_is_before_unlisted_code(place));
	ck_assert(!sym_is_before_unlisted_code(sym_space_find(space, hidden)));
	expect(NULL);
}

TEST(a_debug_link_is_followed)
{
	start("objcopy --add-gnu-debuglink=lib.debug lib.so");
	expect("hidden");
}

TEST(a_debug_file_of_another_build_is_refused)
{
	start("objcopy --add-gnu-debuglink=lib.debug lib.so && cc -g -O1 -shared -o lib.debug lib.c");
	expect(NULL);
}

TEST(a_debug_file_is_found_by_build_id)
{
	start("mkdir -p d/.build-id/01 && mv lib.debug d/.build-id/01/23456789abcdef.debug");
	ck_assert(!sym_add_debug_dir("d"));
	expect("hidden");
}

TEST(a_debug_folder_may_hold_the_file_under_the_images_name)
{
	start("mkdir d && mv lib.debug d/lib.so.debug && chmod 600 d/*");
	ck_assert(!sym_add_debug_dir("d"));
	expect("hidden");
}

TEST(an_image_that_has_gone_is_found_in_a_debug_folder)
{
	start("mkdir d && cp lib.so d");
	ck_assert(!sym_image_find(cache, "/gone/lib.so", "0123456789abcdef"));
	ck_assert(!sym_add_debug_dir("d"));
	ck_assert(sym_image_find(cache, "/gone/lib.so", "0123456789abcdef"));
	ck_assert(!sym_image_find(cache, "/gone/lib.so", "ff23456789abcdef"));
	expect(NULL);
}

TEST(libdwfl_finds_the_same_debug_files_and_downloads_nothing_unasked)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = sym_dwfl_find_debuginfo };

	start(AS_SERVER);
	setenv("DEBUGINFOD_URLS", here, 1);
	for (int allowed = 0; allowed < 2; allowed++) {
		Dwfl *dwfl = dwfl_begin(&callbacks);
		Dwfl_Module *module = dwfl_report_elf(dwfl, "", "lib.so", -1, 0, true);
		Dwarf_Addr bias;

		ck_assert_int_eq(dwfl_module_getdwarf(module, &bias) != NULL, allowed);
		dwfl_end(dwfl);
		allow_downloads(here, 30);
	}
	expect("hidden");
}

TEST(minidebuginfo_names_local_functions_beside_the_exported_ones)
{
	start("objcopy -S -K hidden lib.debug names && xz names && "
	      "objcopy --add-section .gnu_debugdata=names.xz lib.so");
	ck_assert_pstr_eq(function_at(space, hidden), "hidden");
	ck_assert_pstr_eq(
		function_at(space, (uintptr_t)dlsym(dlopen("./lib.so", RTLD_NOW), "where")),
		"where");
	sym_space_free(space);
	sym_cache_free(cache);
}

TEST(minidebuginfo_that_is_cut_gives_no_names)
{
	start("objcopy -S -K hidden lib.debug names && xz names && truncate -s -40 names.xz && "
	      "objcopy --add-section .gnu_debugdata=names.xz lib.so");
	expect(NULL);
}

static void *stay(void *unused)
{
	for (;;)
		pause();
	return unused;
}

TEST(a_process_whose_first_thread_has_ended_has_names)
{
	char wait_until_ended[128];
	pthread_t thread;
	pid_t child;

	start("objcopy --add-gnu-debuglink=lib.debug lib.so");
	child = fork();
	if (!child) {
		alarm(60);
		pthread_create(&thread, NULL, stay, NULL);
		syscall(SYS_exit, 0);
	}
	snprintf(wait_until_ended, sizeof(wait_until_ended),
		 "until grep -q '^State:.Z' /proc/%d/status; do sleep 0.01; done", child);
	shell(wait_until_ended);
	sym_space_free(space);
	space = sym_space_new(cache, child);
	ck_assert(!sym_space_load(space));
	expect("hidden");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

TEST(downloads_happen_only_when_asked_for)
{
	start(AS_SERVER);
	setenv("DEBUGINFOD_URLS", here, 1);
	expect(NULL);
}

TEST(a_debug_file_is_downloaded)
{
	start(AS_SERVER);
	allow_downloads(here, 30);
	expect("hidden");
}

TEST(a_silent_server_is_given_up_on)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(address);
	char url[64];

	start("true");
	ck_assert(!bind(server, (struct sockaddr *)&address, size) && !listen(server, 4) &&
		  !getsockname(server, (struct sockaddr *)&address, &size));
	setenv("no_proxy", "127.0.0.1", 1);
	snprintf(url, sizeof(url), "http://127.0.0.1:%d", ntohs(address.sin_port));
	allow_downloads(url, 1);
	expect(NULL);
	ck_assert_int_ge(accept(server, NULL, NULL), 0);
}

TEST(a_later_mapping_replaces_what_it_overlaps)
{
	struct sym_mapping mapping = { .path = "/proc/self/exe" };
	uint64_t truth[256] = { 0 }; /* each address's offset, or 0 */

	cache = sym_cache_new();
	space = sym_space_new(cache, getpid());
	for (int round = 0; round < 300; round++) {
		mapping.start = unit_random() % 200;
		mapping.size = 1 + unit_random() % 40;
		mapping.offset = 1 + unit_random() % 100000;
		ck_assert(!sym_space_map(space, &mapping));
		for (uint64_t i = 0; i < mapping.size; i++)
			truth[mapping.start + i] = mapping.offset + i;
		for (uint64_t address = 0; address < 256; address++)
			if (sym_space_find(space, address).offset != truth[address])
				ck_abort_msg("round %d, address %d", round, (int)address);
	}
	sym_space_free(space);
	sym_cache_free(cache);
}

/* A map that is a link could name any file that the reader may read, and the process may not. */
TEST(a_jit_map_that_is_a_link_is_not_read)
{
	struct sym_mapping code = { .start = 0x1000, .size = 0x1000, .path = "//anon" };
	struct sym_frame frames[SYM_MAX_INLINED];

	start("echo '1000 100 secret' >names");
	for (int linked = 0; linked < 2; linked++) {
		struct sym_space *jit = sym_space_new(cache, getpid());

		shell(linked ? "ln -s \"$PWD/names\" /tmp/perf-$PPID.map" :
			       "cp names /tmp/perf-$PPID.map");
		ck_assert(!sym_space_map(jit, &code));
		sym_name(sym_space_find(jit, 0x1010), SYM_LINES, frames);
		shell("rm /tmp/perf-$PPID.map");
		ck_assert_pstr_eq(frames[0].function, linked ? NULL : "secret");
		sym_space_free(jit);
	}
	expect(NULL);
}

TEST(a_jit_map_may_have_any_line_ends_and_blanks)
{
	static const char *const names[] = { "with spaces(int, char)", "tabbed", "prefixed" };
	struct sym_mapping code = { .start = 0x1000, .size = 0x3000, .path = "//anon" };
	struct sym_frame frames[ARRAY_SIZE(names)][SYM_MAX_INLINED];
	struct sym_space *jit;

	start("printf '1000 100 with spaces(int, char)\\r\\n\\r\\nno map line\\n"
	      " 2000\\t100\\ttabbed\\n0X3000  0xFF  prefixed\\r\\n' >/tmp/perf-$PPID.map");
	jit = sym_space_new(cache, getpid());
	ck_assert(!sym_space_map(jit, &code));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		sym_name(sym_space_find(jit, 0x1010 + 0x1000 * i), SYM_LINES, frames[i]);
	shell("rm /tmp/perf-$PPID.map");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		ck_assert_pstr_eq(frames[i][0].function, names[i]);
	sym_space_free(jit);
	expect(NULL);
}

/* Line N names 16 bytes at 0x1000 + 16 * N. */
static void write_jit_map(const char *path, int lines, int odd_line, const char *odd_name)
{
	FILE *map = fopen(path, "w");

	for (int line = 0; line < lines; line++)
		fprintf(map, "%x 10 %s\n", 0x1000 + 16 * line, line == odd_line ? odd_name : "old");
	fclose(map);
}

TEST(a_jit_map_that_is_rewritten_in_place_is_read_again)
{
	struct sym_mapping code = { .start = 0x1000, .size = 0x100000, .path = "//anon" };
	char path[64];
	int lines = 2000;

	cache = sym_cache_new();
	space = sym_space_new(cache, getpid());
	ck_assert(!sym_space_map(space, &code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	for (int round = 0; round < 8; round++) {
		const int line = (int)(unit_random() % 1000);
		const char *name = round % 4 == 3 ? "longer" : "new";

		lines += round % 2 * 100;
		write_jit_map(path, lines, line, name);
		usleep(110000); /* the map is looked at ten times a second */
		ck_assert_pstr_eq(function_at(space, 0x1000 + 16 * line), name);
	}
	unlink(path);
	sym_space_free(space);
	sym_cache_free(cache);
}

TEST(a_file_written_after_it_was_mapped_gives_no_names)
{
	struct sym_mapping mapping = { .start = 0x1000, .size = 0x2000 };
	struct sym_space *gone;

	start("true");
	gone = sym_space_new(cache, INT32_MAX);
	mapping.path = "/proc/self/cwd/lib.so";
	for (int age = 0; age <= 1000; age += 1000) {
		mapping.mapped_at = time(NULL) + 1 - age;
		ck_assert(!sym_space_map(gone, &mapping));
		ck_assert_str_eq(sym_image_build_id(sym_space_find(gone, 0x1000).image),
				 age ? "" : "0123456789abcdef");
	}
	sym_space_free(gone);
	expect(NULL);
}

/* Go's own tools list some addresses of the unstripped build, with function, file and line. */
static void check_go_build(const char *flags, const char *linker_flags)
{
	struct sym_frame frames[SYM_MAX_INLINED];
	char address[32], function[512], place[512], found[600];
	uint64_t text, size, offset;
	struct sym_image *image;
	int checked = 0;
	FILE *truth;

	setenv("FLAGS", flags, 1);
	setenv("LINKER_FLAGS", linker_flags, 1);
	shell("PATH=$PATH:/usr/lib/go-1.19/bin; export GOCACHE=$PWD/cache && "
	      "go build $FLAGS -ldflags=\"-w $LINKER_FLAGS\" -o full app.go && strip -o app full && "
	      "go tool nm -size full | awk '$3 == \"T\" && $2 > 64 && $4 ~ /^(main|runtime)\\.[a-z]*$/"
	      " { print $1 }' | while read -r at; do printf '%x\\n' $((0x$at + 40)); done >at && "
	      "go tool addr2line full <at | paste at - - >truth");
	cache = sym_cache_new();
	image = sym_image_find(cache, "app", NULL);
	ck_assert(image && !sym_image_text(image, &text, &size, &offset));
	truth = fopen("truth", "r");
	for (; fscanf(truth, "%31s %511s %511s", address, function, place) == 3; checked++) {
		sym_name((struct sym_place){ image, strtoull(address, NULL, 16) - text + offset },
			 SYM_LINES, frames);
		snprintf(found, sizeof(found), "%s:%u", frames[0].file ?: "", frames[0].line);
		ck_assert_pstr_eq(frames[0].function, function);
		ck_assert_str_eq(found, place);
	}
	ck_assert_int_gt(checked, 100);
	fclose(truth);
	sym_cache_free(cache);
}

TEST(a_stripped_go_program_has_functions_and_lines)
{
	ck_assert(!chdir(mkdtemp((char[]){ "goXXXXXX" })));
	shell("printf 'package main\\nfunc main() { println(1, 2) }\\n' >app.go");
	check_go_build("", "");
	/* These have the runtime compiled again, which takes long. */
	if (getenv("ETAP_TEST_FULL")) {
		check_go_build("-buildmode=pie", "");
		check_go_build("-buildmode=pie", "-linkmode=external");
	}
}
