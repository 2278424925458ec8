// SPDX-License-Identifier: MIT
/* Carries out a request, if the user who made it may. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon.h"
#include "trace/offload.h"

#define NUMBER(value) number_text((char[24]){ 0 }, value)

static const char *number_text(char text[24], uint64_t value)
{
	snprintf(text, 24, "%" PRIu64, value);
	return text;
}

bool command_is_from_owner(const struct client *client)
{
	return !client->peer.uid || client->peer.uid == geteuid();
}

static void status(struct daemon *daemon, struct client *client)
{
	const struct sampler_scope *scope = sampler_scope(daemon->sampler);
	const char *const words[][2] = {
		{ "pid", NUMBER((uint64_t)getpid()) },
		{ "database", daemon->settings.database },
		{ "socket", daemon->settings.socket },
		{ "epoch", daemon->epoch },
		{ "started", NUMBER((uint64_t)daemon->started / NS_PER_S) },
		{ "rate", NUMBER(daemon->settings.sampling.hz) },
		{ "event", scope->cycles ? "cycles" : "cpu-clock" },
		{ "scope", scope->machine ? "machine" : "user" },
		{ "kernel", scope->kernel ? "yes" : "no" },
		{ "stacks", daemon->settings.sampling.stack_bytes ? "yes" : "no" },
		{ "following", daemon->labels.trace ? "yes" : "no" },
		{ "samples", NUMBER(daemon->samples) },
		{ "saved", NUMBER(daemon->saved) },
		{ "lost", NUMBER(daemon->lost) },
		{ "lost_label_changes", NUMBER(daemon->labels.lost) },
		{ "error", daemon->writer.failure },
	};
	const char *reply[2 * ARRAY_SIZE(words) + 2] = { "ok" };

	memcpy(reply + 1, words, sizeof(words));
	client_reply(client, reply);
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
		client_reply(client, (const char *[]){ "ok", "number", NUMBER(number), "unfollowed",
						       why_not, NULL });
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

static const struct {
	const char *name;
	void (*run)(struct daemon *daemon, struct client *client);
	unsigned int save;
	bool owner_only;
} commands[] = {
	{ "flush", .save = SAVE_FLUSH },
	{ "epoch", .save = SAVE_EPOCH, .owner_only = true },
	{ "quit", .save = SAVE_QUIT, .owner_only = true },
	{ "status", .run = status },
	{ "label", .run = label },
	{ "register", .run = register_image },
};

void command_run(struct daemon *daemon, struct client *client)
{
	const char *name = client->request->words[0];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(name, commands[i].name) != 0)
			continue;
		if (commands[i].owner_only && !command_is_from_owner(client))
			client_refuse(client,
				      "permission denied: `%s` is only for root and the "
				      "user who started the daemon",
				      name);
		else if (commands[i].run)
			commands[i].run(daemon, client);
		else
			client->wants = commands[i].save;
		return;
	}
	client_refuse(client, "this daemon does not know `%.40s`; restart it if ETAP was upgraded",
		      name);
}
