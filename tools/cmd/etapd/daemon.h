/* SPDX-License-Identifier: MIT */
/* The state of etapd, which one thread keeps. Child processes do all that may take long. */
#ifndef ETAP_CMD_ETAPD_DAEMON_H
#define ETAP_CMD_ETAPD_DAEMON_H

#include <signal.h>
#include <sys/socket.h>

#include "util/cli.h"
#include "util/parse.h"
#include "profile/control.h"
#include "profile/database.h"
#include "profile/unsaved.h"
#include "trace/cgroups/directory.h"
#include "trace/map.h"
#include "trace/sampler/sampler.h"
#include "watch/config.h"
#include "watching.h"

#define MAX_CLIENTS 1024

struct settings {
	char *database, *socket;
	struct sampler_options sampling;
	uint64_t save_every, epoch_every, keep; /* nanoseconds */
	uint64_t max_bytes;
	struct watch_config config;
	char *metrics, *otlp; /* or NULL; the file's own are for a publisher that runs by itself */
	char *publisher; /* its path, if there is to be one */
	bool foreground;
};

/* What a save is for. */
#define SAVE_FLUSH 1u
#define SAVE_EPOCH 2u
#define SAVE_QUIT 4u

struct client {
	int fd;
	struct ucred peer;
	struct control_message *request; /* NULL until it has come */
	uint64_t since; /* when it connected, and then when it asked */
	unsigned int wants; /* SAVE_* */
	uint64_t batch; /* the serial of the one that it waits for, once that is sealed */
	uint64_t store_job; /* the keeper's job that it waits for; UINT64_MAX for the next; or 0 */
};

struct writer {
	pid_t child; /* or 0 */
	struct writer_report *report; /* shared with the child */
	struct batch sealed; /* its serial is 0 if there is none */
	unsigned int purpose; /* SAVE_*, of the sealed batch */
	bool compacting, replaced_epoch;
	struct intern troublesome; /* keys of images -> how often naming them has failed */
	uint64_t started_at, save_at, compact_at, note_at;
	uint64_t epoch_at; /* by CLOCK_BOOTTIME, which also counts a suspension */
	struct unsaved_note unsaved;
	bool has_reserve; /* the lock file holds disk space for the last save */
	char failure[sizeof(struct database_error)]; /* of the last save, or "" */
};

struct labels {
	struct intern names; /* the user who asked, then the name; a number is a process's tag */
	uint32_t base; /* added to a tag, it gives the module's number for the label */
	struct trace *trace; /* while messages are followed */
	struct map threads; /* by tid: those that work for a label that they were sent */
	uint64_t lost; /* records of the module */
};

struct daemon {
	struct settings settings;
	struct sym_cache *cache;
	struct sampler *sampler; /* NULL with a rate of 0, and while ETAP is off */
	struct cgroup_directory cgroups;
	struct batch batch;
	struct writer writer;
	struct labels labels;
	struct watching watching;
	bool off; /* by `etap off` */
	char epoch[EPOCH_NAME_SIZE];
	uint64_t read_to, round_time; /* every sample up to @read_to has been counted */
	uint64_t round_at; /* when the sampler is next to be read */
	uint64_t samples, saved, lost;
	int64_t started;

	int lock, listener;
	struct client clients[MAX_CLIENTS];
	size_t client_count;
	uint64_t heartbeat_at;
	uint64_t stop_at; /* when a signal asked for the end, or 0 */
	bool done;
};

/* start.c */
/* Returns, in the background unless told otherwise, once sampling has begun. */
void daemon_start(struct daemon *daemon);
void daemon_release(struct daemon *daemon);
/* For a child: lets go of the socket and of the module, so that neither outlasts the daemon's use. */
void daemon_leave_to_child(struct daemon *daemon);
CLI_PRINTF void daemon_log(const char *format, ...);

/* loop.c */
/* The signals that the loop reads, and that must be blocked. */
void daemon_signals(sigset_t *set);
int daemon_run(struct daemon *daemon);
void daemon_count_samples(struct daemon *daemon, uint64_t until);

/* writer.c */
bool writer_start(struct daemon *daemon);
void writer_work(struct daemon *daemon);
/* Leaves a count of the samples that could not be saved, if there are any. */
void writer_end(struct daemon *daemon);
bool writer_is_full(const struct daemon *daemon);

/* clients.c */
void clients_accept(struct daemon *daemon);
void client_read(struct client *client);
void clients_work(struct daemon *daemon);
/* What waiting clients want of the next save. With @batch, they now wait for that one. */
unsigned int clients_want(struct daemon *daemon, uint64_t batch);
/* @failure is NULL if @batch is on disk. A failure is told to all who wait for a save. */
void clients_saved(struct daemon *daemon, uint64_t batch, const char *failure);
/* Whether any client waits for the store. Those that had no job now wait for @job. */
bool clients_await_store(struct daemon *daemon, uint64_t job);
void clients_stored(struct daemon *daemon, uint64_t job, const char *failure);
void client_reply(struct client *client, const char *const words[]);
/* @text, an out_memory(), goes along as a file. */
void client_reply_with(struct client *client, const char *const words[], const struct out *text);
__attribute__((format(printf, 2, 3))) void client_refuse(struct client *client, const char *format,
							 ...);

/* commands.c */
void command_run(struct daemon *daemon, struct client *client);
bool command_is_from_owner(const struct client *client);

/* labels.c */
/* Returns the module's number for the label, or 0. @why_not says why messages are not followed. */
uint32_t labels_start(struct daemon *daemon, const struct ucred *peer, const char *name,
		      const char **why_not);
/* Reads one round of the module's records, counting the samples between them. */
void labels_follow(struct daemon *daemon);
/* Sets the label of @stack, its user, and the flags that go with it. */
void labels_apply(struct daemon *daemon, const struct sample *sample, struct profile_stack *stack);
void labels_end(struct daemon *daemon);
void labels_end_if_unused(struct daemon *daemon);

#endif
