// SPDX-License-Identifier: MIT
/* etap off and etap on: the switch for all that ETAP has in the kernel. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <etap/control.h>

#include "capture/doctor/module_users.h"
#include "profile/control.h"
#include "util/options.h"
#include "watch/switch.h"

/* A tool ends within a round of reading, and a command that it runs may take a moment more. */
#define TRIES 50
#define PAUSE_US 100000

static const struct cli_help off_help[] = {
	TEXT("Usage: etap off\n"
	     "Detaches every hook of ETAP at once. Running captures end, etapd stops watching and\n"
	     "sampling, and nothing can be turned on until `etap on`, or until the module is loaded\n"
	     "anew. What the buffers hold can still be read. It needs root. Captures that use BPF\n"
	     "in place of the module end too, but new ones can start.\n"
	     "\n"
	     "Example:\n"
	     "  etap off && rmmod etap && modprobe etap\n"),
	{},
};

static const struct cli_help on_help[] = {
	TEXT("Usage: etap on\n"
	     "Undoes `etap off`. etapd goes back to work; all else is as if it had never been on.\n"
	     "\n"
	     "Example:\n"
	     "  etap on\n"),
	{},
};

/* Returns whether there is a module. */
static bool switch_module(bool on)
{
	const int fd = open(MODULE_SWITCH, O_WRONLY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT && !access("/sys/module/etap", F_OK))
		cli_die("the loaded module is of an earlier release, and has no such switch");
	if (fd < 0 && errno == ENOENT)
		return false;
	if (fd < 0 || write(fd, on ? "0" : "1", 1) != 1)
		cli_die("%s: %m%s", MODULE_SWITCH, errno == EACCES ? "; run as root" : "");
	close(fd);
	return true;
}

/* Returns whether there is a daemon. Any other finds the module's switch within a second. */
static bool switch_daemon(bool on)
{
	static struct control_message reply;
	const int error = control_ask_usual(on ? "on" : "off", CONTROL_SILENCE_SECONDS, &reply);

	if (error == -ENOENT || error == -ECONNREFUSED)
		return false;
	if (error)
		cli_warn("etapd does not answer, and may still be sampling: %s", strerror(-error));
	else if (strcmp(reply.words[0], "ok") != 0)
		cli_die("%s", reply.words[1]);
	return true;
}

/* Their BPF programs and perf events are their own, and end only with them. */
static int await_tools(bool *found_any)
{
	struct module_users found = { 0 };
	size_t left = 1;

	for (int tries = 0; left && tries <= TRIES; tries++) {
		if (tries)
			usleep(PAUSE_US);
		free(found.users);
		module_users_switch_off(&found);
		left = 0;
		for (size_t i = 0; i < found.count; i++)
			left += found.users[i].watches;
		*found_any |= left;
	}
	for (size_t i = 0; i < found.count; i++)
		if (found.users[i].watches)
			cli_error(
				"%s (%d) has not let go, and may have BPF programs attached; end it",
				found.users[i].comm, found.users[i].pid);
	free(found.users);
	return left != 0;
}

static void say_what_stays(void)
{
	struct etap_ioc_info info = { .size = sizeof(info) };
	struct etap_control *control;

	if (etap_control_open(&control))
		return;
	if (!etap_control_info(control, &info) && info.hooks)
		cli_note(
			"off, but for %u hooks on the births and ends of threads, which stay while a "
			"program has a page of probes, a voucher or a flag",
			info.hooks);
	else
		cli_note("off: no hook is attached");
	etap_control_close(control);
}

static int turn(int argc, char **argv, bool on)
{
	bool has_module, has_daemon, has_tools = false;
	int status = 0;

	cli_option(argc, argv);
	if (optind < argc)
		cli_usage("%s takes no argument; for single events, use `etap %s`",
			  on ? "on" : "off", on ? "enable" : "disable");
	has_module = switch_module(on);
	has_daemon = switch_daemon(on);
	if (!on)
		status = await_tools(&has_tools);
	if (!has_module && !has_daemon && !has_tools)
		cli_note("the module is not loaded, and no daemon is running");
	else if (!on && has_module)
		say_what_stays();
	else if (!on && !status)
		cli_note("off: no hook is attached");
	return status;
}

static int off_main(int argc, char **argv)
{
	return turn(argc, argv, false);
}

static int on_main(int argc, char **argv)
{
	return turn(argc, argv, true);
}

ETAP_COMMAND(off, CLI_CONTROL, "detach every hook at once", off_help, off_main);
ETAP_COMMAND(on, CLI_CONTROL, "undo that", on_help, on_main);
