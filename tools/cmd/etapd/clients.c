// SPDX-License-Identifier: MIT
/* Keeps the connections of etapctl. Each has one request, and none can make the daemon wait. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon.h"
#include "trace/offload.h"
#include "util/memory_file.h"

#define MAX_OF_ONE_USER 128
#define KEPT_FOR_OWNER 64
#define TIME_TO_ASK (CONTROL_SILENCE_SECONDS * NS_PER_S)

static void drop(struct client *client)
{
	if (client->request && client->request->fd >= 0)
		offload_close(client->request->fd);
	free(client->request);
	/* A child that is saving has a copy of the descriptor. */
	shutdown(client->fd, SHUT_RDWR);
	close(client->fd);
	*client = (struct client){ .fd = -1 };
}

void client_reply(struct client *client, const char *const words[])
{
	control_send(client->fd, words, -1);
	drop(client);
}

void client_reply_with(struct client *client, const char *const words[], const struct out *text)
{
	const int file = memory_file_of(text->data, out_size(text));

	if (file < 0) {
		client_refuse(client, "the daemon cannot make its answer: %m");
		return;
	}
	control_send(client->fd, words, file);
	close(file);
	drop(client);
}

void client_refuse(struct client *client, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	client_reply(client, (const char *[]){ "error", text, NULL });
}

static bool has_room(const struct daemon *daemon, const struct client *client)
{
	size_t same_user = 0;

	if (command_is_from_owner(client))
		return daemon->client_count < MAX_CLIENTS;
	for (size_t i = 0; i < daemon->client_count; i++)
		same_user += daemon->clients[i].peer.uid == client->peer.uid;
	return same_user < MAX_OF_ONE_USER && daemon->client_count < MAX_CLIENTS - KEPT_FOR_OWNER;
}

void clients_accept(struct daemon *daemon)
{
	for (int i = 0; i < MAX_OF_ONE_USER; i++) {
		struct client client = { .since = monotonic_ns() };
		socklen_t size = sizeof(client.peer);

		client.fd = accept4(daemon->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (client.fd < 0)
			return;
		if (getsockopt(client.fd, SOL_SOCKET, SO_PEERCRED, &client.peer, &size))
			drop(&client);
		else if (!has_room(daemon, &client))
			client_refuse(&client, "the daemon has too many connections; try again");
		else
			daemon->clients[daemon->client_count++] = client;
	}
}

void client_read(struct client *client)
{
	char more;
	int error;

	if (client->request) {
		drop(client);
		return;
	}
	client->request = xmalloc(sizeof(*client->request));
	client->since = monotonic_ns();
	error = control_receive(client->fd, client->request);
	if (error == -EMSGSIZE)
		client_refuse(client, "the request is too long");
	/* A client that gave up on a stuck daemon has reported a failure, and that must stay true. */
	else if (error || !recv(client->fd, &more, 1, MSG_DONTWAIT))
		drop(client);
}

void clients_work(struct daemon *daemon)
{
	uint64_t now = daemon->client_count ? monotonic_ns() : 0;
	bool beat = now >= daemon->heartbeat_at;
	size_t kept = 0;

	if (beat)
		daemon->heartbeat_at = now + NS_PER_S / 2;
	for (size_t i = 0; i < daemon->client_count; i++) {
		struct client *client = &daemon->clients[i];

		/* A request waits until all that happened before it has been counted. */
		if (client->request && !client->wants && !client->store_job &&
		    client->since <= daemon->read_to)
			command_run(daemon, client);
		if (client->request && beat)
			control_send(client->fd, (const char *[]){ "working", NULL }, -1);
		if (!client->request && client->fd >= 0 && now > client->since + TIME_TO_ASK)
			drop(client);
		if (client->fd >= 0)
			daemon->clients[kept++] = *client;
	}
	daemon->client_count = kept;
}

unsigned int clients_want(struct daemon *daemon, uint64_t batch)
{
	unsigned int purpose = 0;

	for (size_t i = 0; i < daemon->client_count; i++) {
		struct client *client = &daemon->clients[i];

		/* Each request for an epoch gets one of its own. */
		if (!client->wants || client->batch || client->wants & purpose & SAVE_EPOCH)
			continue;
		purpose |= client->wants;
		client->batch = batch;
	}
	return purpose;
}

void clients_saved(struct daemon *daemon, uint64_t batch, const char *failure)
{
	for (size_t i = 0; i < daemon->client_count; i++) {
		struct client *client = &daemon->clients[i];

		if (client->wants && failure)
			client_refuse(client,
				      "cannot save: %s; the daemon keeps the samples in memory, "
				      "and tries again",
				      failure);
		else if (client->wants && client->batch == batch)
			client_reply(client,
				     (const char *[]){ "ok", "epoch", daemon->epoch, NULL });
	}
}

bool clients_await_store(struct daemon *daemon, uint64_t job)
{
	bool any = false;

	for (struct client *at = daemon->clients; at < daemon->clients + daemon->client_count;
	     at++) {
		if (at->store_job == UINT64_MAX)
			at->store_job = job;
		any |= at->store_job;
	}
	return any;
}

void clients_stored(struct daemon *daemon, uint64_t job, const char *failure)
{
	for (struct client *at = daemon->clients; at < daemon->clients + daemon->client_count;
	     at++) {
		if (!at->store_job || at->store_job > job)
			continue;
		if (failure)
			client_refuse(at, "cannot store verdicts: %s", failure);
		else
			client_reply(at, (const char *[]){ "ok", NULL });
	}
}
