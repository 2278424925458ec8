// SPDX-License-Identifier: MIT
/* Follows spy's own output down its pipeline. */
#include "capture/echo/echo.h"

#include <stdio.h>
#include <sys/stat.h>

#include "analysis/messages/party.h"
#include "util/xtable.h"

#define MAX_OTHERS 65536
#define NO_PIPE UINT64_MAX

/* As a channel's name has it: 32 bits. */
static uint64_t pipe_inode(uint32_t pid, int fd)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/fd/%d", pid, fd);
	return !stat(path, &status) && S_ISFIFO(status.st_mode) ? (uint32_t)status.st_ino : NO_PIPE;
}

static uint64_t channel_inode(struct echo *echo, const struct trace_record *record)
{
	const struct etap_ev_message *message = record->data;
	const struct etap_channel_name *channel =
		channel_at(echo->trace, message->channel, record->time);

	return channel ? channel->number : 0;
}

static bool is_stage(const struct echo *echo, uint32_t pid)
{
	return pid == echo->self || map_value(&echo->stages, pid);
}

static bool on_send(struct echo *echo, const struct trace_record *record)
{
	const struct etap_ev_message *send = record->data;
	uint32_t pid = record->task->pid;
	uint64_t output = map_value(&echo->stages, pid);

	if (!send->channel || send->flags & ETAP_IPC_KERNEL)
		return false;
	if (pid == echo->self || (output && output == channel_inode(echo, record))) {
		xmap_insert(&echo->channels, send->channel)->value = 1 + (send->end & 1);
		return true;
	}
	if (map_find(&echo->channels, send->channel) && echo->others.count < MAX_OTHERS)
		xmap_insert(&echo->others, send->id)->value += send->bytes;
	return false;
}

/* A reader is a stage only if the output is its standard input: a log daemon is none. */
static bool on_recv(struct echo *echo, const struct trace_record *record)
{
	const struct etap_ev_message *recv = record->data;
	uint64_t written = map_value(&echo->channels, recv->channel);
	struct map_slot *other = map_find(&echo->others, recv->id);
	uint32_t pid = record->task->pid;

	if (!written || written - 1 == (recv->end & 1U))
		return false;
	if (other) {
		if (other->value > recv->bytes)
			other->value -= recv->bytes;
		else
			map_remove(&echo->others, recv->id);
		return false;
	}
	if (pid && !map_find(&echo->stages, pid))
		xmap_insert(&echo->stages, pid)->value =
			pipe_inode(pid, 0) == channel_inode(echo, record) ? pipe_inode(pid, 1) : 0;
	return true;
}

bool echo_is(struct echo *echo, const struct trace_record *record)
{
	const struct etap_ev_impdelv *impdelv = record->data;
	const struct etap_ev_exit *exit = record->data;
	uint32_t pid = record->task->pid;

	switch (record->id) {
	case ETAP_EV_IPC_SEND:
		return on_send(echo, record);
	case ETAP_EV_IPC_RECV:
		return on_recv(echo, record);
	case ETAP_EV_IPC_IMPDELV:
		return is_stage(echo, trace_task(echo->trace, impdelv->donor, record->time)->pid);
	case ETAP_EV_IPC_ADOPT:
	case ETAP_EV_IPC_IMPORTANCE:
		return is_stage(echo, pid);
	case ETAP_EV_TASK_EXIT:
		if (exit->last)
			map_remove(&echo->stages, pid);
		return false;
	default:
		return false;
	}
}

void echo_free(struct echo *echo)
{
	map_free(&echo->channels);
	map_free(&echo->others);
	map_free(&echo->stages);
}
