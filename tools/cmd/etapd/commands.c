// SPDX-License-Identifier: MIT
/* Carries out a request, if the user who made it may. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon.h"
#include "trace/offload.h"

#define MAX_GROUPS 1024

bool command_is_from_owner(const struct client *client)
{
	return !client->peer.uid || client->peer.uid == geteuid();
}

static bool is_in_group_etap(const struct client *client)
{
	const struct group *readers = getgrnam("etap");
	gid_t groups[MAX_GROUPS];
	socklen_t size = sizeof(groups);

	if (!readers || client->peer.gid == readers->gr_gid)
		return readers;
	if (getsockopt(client->fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		return false;
	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == readers->gr_gid)
			return true;
	return false;
}

/* Requests show what every user does. */
static bool may_see_requests(const struct daemon *daemon, const struct client *client)
{
	const pid_t publisher = daemon->watching.publisher.child;

	return command_is_from_owner(client) || (publisher && client->peer.pid == publisher) ||
	       is_in_group_etap(client);
}

static void overview(struct daemon *daemon, struct client *client)
{
	struct overview overview;
	struct out text;

	watching_overview(daemon, &overview);
	out_memory(&text);
	overview_write(&text, &overview);
	client_reply_with(client, (const char *[]){ "ok", NULL }, &text);
	out_close(&text);
	overview_free(&overview);
}

static void store(struct daemon *daemon, struct client *client)
{
	(void)daemon;
	client->store_job = UINT64_MAX;
}

static void turn(struct daemon *daemon, struct client *client)
{
	watching_switch(daemon, !strcmp(client->request->words[0], "on"));
	client_reply(client, (const char *[]){ "ok", NULL });
}

static void reply_with_status(const struct daemon *daemon, struct client *client,
			      const struct overview *watched)
{
	static const struct sampler_scope none;
	const struct sampler_scope *scope =
		daemon->sampler ? sampler_scope(daemon->sampler) : &none;
	const struct watching *watching = &daemon->watching;
	const char *const words[][2] = {
		{ "pid", CONTROL_NUMBER((uint64_t)getpid()) },
		{ "database", daemon->settings.database },
		{ "socket", daemon->settings.socket },
		{ "epoch", daemon->epoch },
		{ "started", CONTROL_NUMBER((uint64_t)daemon->started / NS_PER_S) },
		{ "rate", CONTROL_NUMBER(daemon->settings.sampling.hz) },
		{ "event", scope->cycles ? "cycles" : "cpu-clock" },
		{ "scope", scope->machine ? "machine" : "user" },
		{ "kernel", scope->kernel ? "yes" : "no" },
		{ "stacks", daemon->settings.sampling.stack_bytes ? "yes" : "no" },
		{ "following", daemon->labels.trace ? "yes" : "no" },
		{ "samples", CONTROL_NUMBER(daemon->samples) },
		{ "saved", CONTROL_NUMBER(daemon->saved) },
		{ "lost", CONTROL_NUMBER(daemon->lost) },
		{ "lost_label_changes", CONTROL_NUMBER(daemon->labels.lost) },
		{ "off", daemon->off ? "yes" : "no" },
		{ "watching", watched->trouble ? "no" : "yes" },
		{ "producer", watching_producer(daemon) },
		{ "why_not", watched->trouble ?: "" },
		{ "windows", CONTROL_NUMBER(watched->windows) },
		{ "failed_windows", CONTROL_NUMBER(watched->failed_windows) },
		{ "over_budget", CONTROL_NUMBER(watched->over_budget) },
		{ "unsaved_verdicts", CONTROL_NUMBER(watched->unsaved_verdicts) },
		{ "pushed_spans", CONTROL_NUMBER(watched->pushed_spans) },
		{ "dropped_spans", CONTROL_NUMBER(watched->dropped_spans) },
		{ "error",
		  daemon->writer.failure[0] ? daemon->writer.failure : watching->keeper.failure },
	};
	const char *reply[2 * ARRAY_SIZE(words) + 2] = { "ok" };

	memcpy(reply + 1, words, sizeof(words));
	client_reply(client, reply);
}

static void status(struct daemon *daemon, struct client *client)
{
	struct overview watched;

	watching_overview(daemon, &watched);
	reply_with_status(daemon, client, &watched);
	overview_free(&watched);
}

static void label(struct daemon *daemon, struct client *client)
{
	const char *name = client->request->words[1], *why_not = "";
	uint32_t number;

	if (!*name || strlen(name) > CONTROL_MAX_LABEL) {
		client_refuse(client, "a label has from 1 to %d bytes", CONTROL_MAX_LABEL);
		return;
	}
	if (client->peer.pid <= 0 ||
	    (!sampler_scope(daemon->sampler)->machine && client->peer.uid != geteuid())) {
		client_refuse(client, "this daemon cannot sample your processes; start your own");
		return;
	}
	number = labels_start(daemon, &client->peer, name, &why_not);
	if (number)
		client_reply(client, (const char *[]){ "ok", "number", CONTROL_NUMBER(number),
						       "unfollowed", why_not, NULL });
	else
		client_refuse(client,
			      "too many labels are in use; let labelled commands end first");
}

/* /proc gives root the files of a process that has changed its user or hidden its memory. */
static int may_register(const struct client *client, uint64_t pid)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/maps", sym_live_thread((pid_t)pid));
	if (pid > INT32_MAX || stat(path, &status))
		return -ESRCH;
	return !client->peer.uid || status.st_uid == client->peer.uid ? 0 : -EPERM;
}

/* The client opened the file, so it is one that the client may read. */
static struct sym_image *take_image(struct daemon *daemon, const struct control_message *request)
{
	int flags = request->fd < 0 ? -1 : fcntl(request->fd, F_GETFL);
	struct stat status;

	if (flags < 0 || flags & O_PATH || (flags & O_ACCMODE) == O_WRONLY ||
	    !offload_stat(request->fd, &status))
		return NULL;
	return sym_image_open(daemon->cache, request->fd, request->words[2]);
}

/* register PID PATH [START SIZE IMAGEID] */
static void register_image(struct daemon *daemon, struct client *client)
{
	const char *const *words = client->request->words, *id = words[5];
	uint64_t pid = strtoull(words[1], NULL, 10), start, size, offset;
	int error = may_register(client, pid);
	struct sym_image *image = error ? NULL : take_image(daemon, client->request);
	struct sym_space *space = image ? sampler_space(daemon->sampler, (pid_t)pid) : NULL;

	if (error == -EPERM) {
		client_refuse(client, "permission denied: process %" PRIu64 " is not yours", pid);
	} else if (error || (image && !space)) {
		client_refuse(client, "there is no process %" PRIu64, pid);
	} else if (!image || sym_image_text(image, &start, &size, &offset)) {
		client_refuse(client, "%s is not an ELF file with a .text section", words[2]);
	} else if (*id && *sym_image_build_id(image) &&
		   strcasecmp(id, sym_image_build_id(image)) != 0) {
		client_refuse(client, "%s has the build id %s, not %s; give 0 to accept any",
			      words[2], sym_image_build_id(image), id);
	} else {
		if (*words[3]) {
			start = strtoull(words[3], NULL, 10);
			size = strtoull(words[4], NULL, 10);
		} else {
			sym_space_locate(space, image, offset, &start);
		}
		error = sym_space_register(space, start, size, offset, image);
		if (error == -E2BIG)
			client_refuse(client, "a process may have %d images registered",
				      SYM_MAX_REGISTERED);
		else if (error)
			client_refuse(client, "START and SIZE give no range of addresses");
		else
			client_reply(client, (const char *[]){ "ok", NULL });
	}
}

enum right {
	FOR_ANYBODY,
	FOR_READERS,
	FOR_OWNER,
};

static const struct command {
	const char *name;
	void (*run)(struct daemon *daemon, struct client *client);
	unsigned int save;
	enum right right;
	bool needs_sampler;
} commands[] = {
	{ "flush", .save = SAVE_FLUSH },
	{ "epoch", .save = SAVE_EPOCH, .right = FOR_OWNER },
	{ "quit", .save = SAVE_QUIT, .right = FOR_OWNER },
	{ "off", .run = turn, .right = FOR_OWNER },
	{ "on", .run = turn, .right = FOR_OWNER },
	{ "status", .run = status },
	{ "label", .run = label, .needs_sampler = true },
	{ "register", .run = register_image, .needs_sampler = true },
	{ "store", .run = store, .right = FOR_READERS },
	{ "overview", .run = overview, .right = FOR_READERS },
	{ "verdicts", .run = recent_give, .right = FOR_READERS },
	{ "pushed", .run = recent_note_pushed, .right = FOR_READERS },
};

static void run_if_allowed(struct daemon *daemon, struct client *client,
			   const struct command *command)
{
	if (command->right == FOR_OWNER && !command_is_from_owner(client))
		client_refuse(client,
			      "permission denied: `%s` is only for root and the "
			      "user who started the daemon",
			      command->name);
	else if (command->right == FOR_READERS && !may_see_requests(daemon, client))
		client_refuse(client, "permission denied; run as root or join the group etap");
	else if (command->needs_sampler && !daemon->sampler)
		client_refuse(client, "the daemon takes no samples%s",
			      daemon->off ? " while ETAP is off" : "");
	else if (command->run)
		command->run(daemon, client);
	else
		client->wants = command->save;
}

void command_run(struct daemon *daemon, struct client *client)
{
	const char *name = client->request->words[0];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i].name)) {
			run_if_allowed(daemon, client, &commands[i]);
			return;
		}
	}
	client_refuse(client, "this daemon does not know `%.40s`; restart it if ETAP was upgraded",
		      name);
}
