// SPDX-License-Identifier: MIT
/* etapctl: sends one command to etapd, and returns when the daemon has carried it out. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <etap.h>

#include "util/options.h"
#include "util/out.h"
#include "util/parse.h"
#include "profile/control.h"
#include "util/json.h"

static const struct cli_help help[] = {
	TEXT("Usage: etapctl [OPTION]... COMMAND\n"
	     "Controls the profiler etapd. Each command returns when the daemon has done it.\n"
	     "\n"
	     "  flush                   save all samples to disk\n"
	     "  epoch                   flush, start a new epoch, and print its name\n"
	     "  quit                    flush, and end the daemon\n"
	     "  status                  show what the daemon is doing\n"
	     "  label LABEL COMMAND...  run COMMAND; its work, its children's and what servers\n"
	     "                          do for it are charged to LABEL\n"
	     "  register PID [START SIZE IMAGEID] IMAGE\n"
	     "                          say that the .text section of the ELF file IMAGE lies at\n"
	     "                          START in that process; IMAGEID is its build id, or 0\n"
	     "\n"),
	TAKES(SOCKET),
	TAKES(TIMEOUT),
	TAKES_AS(JSON, "print the status as JSON"),
	TEXT("\n"
	     "Examples:\n"
	     "  etapctl label nightly make -j8 && etap prof --label nightly\n"
	     "  etapctl register 4242 0x7f0000001000 0x5400 0 ./plugin.so\n"),
	{},
};

static const struct cli_command program = { .summary = "control the profiler", .help = help };

struct session {
	char *socket;
	unsigned int seconds;
	bool json;
	struct control_message reply;
};

static _Noreturn void explain(const struct session *session, int error)
{
	const char *at = session->socket;

	if (error == -ENOENT || error == -ECONNREFUSED)
		cli_die("no daemon is running at %s; start etapd, or name its socket with --socket",
			at);
	if (error == -ETIMEDOUT)
		cli_die("the daemon at %s does not answer; it is stopped or stuck, so look at its "
			"process",
			at);
	if (error == -ETIME)
		cli_die("the daemon at %s is still saving after %u s; look at its disk, or wait "
			"longer with --timeout",
			at, session->seconds);
	if (error == -ECONNRESET || error == -EPIPE)
		cli_die("the daemon at %s ended before it answered", at);
	cli_die("cannot reach the daemon at %s: %s", at, strerror(-error));
}

static void ask(struct session *session, const char *const words[], int file)
{
	int fd =
		session->socket ? control_connect(session->socket) : control_find(&session->socket);
	int error = fd < 0 ? fd : control_ask(fd, words, file, session->seconds, &session->reply);

	if (error)
		explain(session, error);
	close(fd);
	if (strcmp(session->reply.words[0], "ok") != 0)
		cli_die("%s", session->reply.words[1]);
}

static void print_json_pair(struct json *json, const char *key, const char *value)
{
	json_key(json, key);
	if (!strcmp(value, "yes") || !strcmp(value, "no"))
		json_bool(json, NULL, *value == 'y');
	else if (*value && !value[strspn(value, "0123456789")] && strcmp(key, "epoch") != 0)
		json_u64(json, NULL, strtoull(value, NULL, 10));
	else
		json_text(json, NULL, *value ? value : NULL);
}

static void print_pair(struct out *out, const char *key, const char *value)
{
	time_t seconds = strtoll(value, NULL, 10);
	char date[64];

	if (!strcmp(key, "started") &&
	    strftime(date, sizeof(date), "%F %T %Z", localtime_r(&seconds, &(struct tm){ 0 })))
		value = date;
	out_text_pad(out, key, -20);
	out_text(out, *value ? value : "none");
	out_char(out, '\n');
}

static int print_status(const struct session *session)
{
	const char *const *words = session->reply.words;
	struct out out;
	struct json json = { .out = &out };

	out_stdout(&out);
	if (!session->json) {
		for (size_t i = 1; i + 1 < session->reply.count; i += 2)
			print_pair(&out, words[i], words[i + 1]);
		return out_close(&out);
	}
	json_object(&json, NULL);
	for (size_t i = 1; i + 1 < session->reply.count; i += 2)
		print_json_pair(&json, words[i], words[i + 1]);
	json_end_object(&json);
	json_end_line(&json);
	return out_close(&out);
}

static int print_epoch(const struct session *session)
{
	struct out out;

	out_stdout(&out);
	out_text(&out, control_value(&session->reply, "epoch"));
	out_char(&out, '\n');
	return out_close(&out);
}

/* This process becomes the command, so signals, the terminal and the status are all its own. */
static int label(struct session *session, int count, char **words)
{
	char **command = words + 1 + (count > 1 && !strcmp(words[1], "--"));
	const char *why_not;

	if (count < 2 || !*command)
		cli_usage("label needs a LABEL and a COMMAND to run");
	if (!*words[0] || strlen(words[0]) > CONTROL_MAX_LABEL)
		cli_usage("a label has from 1 to %d bytes", CONTROL_MAX_LABEL);
	ask(session, (const char *[]){ "label", words[0], NULL }, -1);
	why_not = control_value(&session->reply, "unfollowed");
	if (!*why_not &&
	    etap_label_set((uint32_t)strtoul(control_value(&session->reply, "number"), NULL, 10)))
		why_not = "/dev/etap is out of reach";
	if (*why_not)
		cli_note("the work of servers will not get this label: %s", why_not);
	return cli_exec(command);
}

static const char *decimal(char text[24], const char *what, const char *typed, uint64_t min,
			   uint64_t max)
{
	snprintf(text, 24, "%" PRIu64, cli_count(what, typed, min, max));
	return text;
}

static int register_image(struct session *session, int count, char **words)
{
	const char *request[7] = { "register" };
	char pid[24], start[24], size[24], *path;
	int file;

	if (count != 2 && count != 5)
		cli_usage("register needs PID IMAGE, or PID START SIZE IMAGEID IMAGE");
	request[1] = decimal(pid, "PID", words[0], 1, INT32_MAX);
	if (count == 5) {
		request[3] =
			decimal(start, "START (with 0x if it is in hex)", words[1], 0, UINT64_MAX);
		request[4] = decimal(size, "SIZE", words[2], 1, UINT64_MAX);
		request[5] = words[3] + (strncasecmp(words[3], "0x", 2) ? 0 : 2);
		if (!strcmp(request[5], "0"))
			request[5] = "";
	}
	file = open(words[count - 1], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	path = file < 0 ? NULL : realpath(words[count - 1], NULL);
	if (!path)
		cli_die("cannot read %s: %m", words[count - 1]);
	request[2] = path;
	ask(session, request, file);
	free(path);
	return 0;
}

static void read_options(struct session *session, int argc, char **argv)
{
	optind = 0;
	for (enum option_id option; (option = cli_leading_option(argc, argv));) {
		uint64_t seconds = option == OPT_TIMEOUT ?
					   cli_duration("--timeout", optarg, NS_PER_S) / NS_PER_S :
					   0;

		if (option == OPT_SOCKET)
			session->socket = optarg;
		else if (option == OPT_TIMEOUT)
			session->seconds = seconds < 1	   ? 1 :
					   seconds > 86400 ? 86400 :
							     (unsigned int)seconds;
		else
			session->json = true;
	}
}

int main(int argc, char **argv)
{
	enum {
		FLUSH,
		EPOCH,
		QUIT,
		STATUS,
		LABEL,
		REGISTER
	};
	static const char *const commands[] = { "flush", "epoch",    "quit", "status",
						"label", "register", NULL };
	static struct session session = { .seconds = 300 };
	int command;

	cli_start("etapctl", &program);
	read_options(&session, argc, argv);
	if (optind == argc)
		cli_usage("name a command: flush, epoch, quit, status, label or register");
	command = cli_keyword("the command", argv[optind], commands);
	argc -= optind;
	argv += optind;
	read_options(&session, argc, argv);
	if (command == LABEL)
		return label(&session, argc - optind, argv + optind);
	if (command == REGISTER)
		return register_image(&session, argc - optind, argv + optind);
	if (optind < argc)
		cli_usage("%s takes no arguments, but got '%s'", commands[command], argv[optind]);
	ask(&session, (const char *[]){ commands[command], NULL }, -1);
	return command == STATUS ? print_status(&session) :
	       command == EPOCH	 ? print_epoch(&session) :
				   0;
}
