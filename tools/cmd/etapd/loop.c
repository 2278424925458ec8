// SPDX-License-Identifier: MIT
/* The daemon's main loop: it waits, counts the new samples, and then does what has become due. */
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "daemon.h"
#include "profile/sampling.h"

enum {
	SIGNALS,
	SAMPLES,
	LISTENER,
	WATCHING,
	CLIENTS = WATCHING + WATCHING_FDS
};

void daemon_signals(sigset_t *set)
{
	sigemptyset(set);
	sigaddset(set, SIGTERM);
	sigaddset(set, SIGINT);
	sigaddset(set, SIGHUP);
	sigaddset(set, SIGCHLD);
}

static void place_in_cgroup(struct daemon *daemon, const struct sample *sample,
			    struct profile_stack *stack)
{
	const struct cgroup_place *place =
		cgroup_directory_find(&daemon->cgroups, sample->cgroup, sample->time);

	if (!place)
		return;
	stack->cgroup = profile_add_string(&daemon->batch.profile, place->path);
	stack->container = profile_add_string(&daemon->batch.profile, place->owner);
}

static void count_sample(struct daemon *daemon, const struct sample *sample)
{
	struct profile_stack stack;

	memset(&stack, 0, offsetof(struct profile_stack, frames));
	stack.hz = daemon->settings.sampling.hz;
	stack.pid = sample->pid;
	stack.process = profile_add_string(&daemon->batch.profile, sample->process);
	stack.thread = profile_add_string(&daemon->batch.profile, sample->thread);
	stack.flags =
		daemon->settings.sampling.stack_bytes ? sample->flags : PROFILE_STACK_LEAF_ONLY;
	if (sampler_scope(daemon->sampler)->cycles)
		stack.flags |= PROFILE_STACK_TIME_ESTIMATED;
	place_in_cgroup(daemon, sample, &stack);
	labels_apply(daemon, sample, &stack);
	batch_add(&daemon->batch, &stack, sample->places, sample->depth);
	daemon->samples++;
	if (daemon->watching.watcher)
		watcher_keep_sample(daemon->watching.watcher, sample);
}

void daemon_count_samples(struct daemon *daemon, uint64_t until)
{
	uint64_t lost = 0;

	if (!daemon->sampler) {
		daemon->read_to = monotonic_ns();
		return;
	}
	if (until > daemon->round_time)
		daemon->round_time = sampler_round(daemon->sampler);
	for (const struct sample *sample; (sample = sampler_next(daemon->sampler, until));) {
		if (writer_is_full(daemon))
			lost++;
		else
			count_sample(daemon, sample);
	}
	lost += sampler_take_lost(daemon->sampler);
	daemon->batch.profile.lost += lost;
	daemon->lost += lost;
	if (until > daemon->read_to)
		daemon->read_to = until < daemon->round_time ? until : daemon->round_time;
}

static void read_signals(struct daemon *daemon, int fd)
{
	struct signalfd_siginfo signal;

	while (read(fd, &signal, sizeof(signal)) > 0)
		if (signal.ssi_signo != SIGCHLD && !daemon->stop_at)
			daemon->stop_at = monotonic_ns();
}

static int timeout_of(const struct daemon *daemon)
{
	const int of_watching = watching_timeout(daemon);

	/* While labels are followed, reading the module's records does the sleeping. */
	if (daemon->labels.trace)
		return 0;
	return of_watching < 0 ? SAMPLER_ROUND_MS : of_watching;
}

/* Returns whether anything but the watch has work to do. */
static bool wait_for_work(struct daemon *daemon, int signals, struct pollfd *fds)
{
	const size_t clients = daemon->client_count;

	fds[SIGNALS] = (struct pollfd){ signals, POLLIN, 0 };
	fds[SAMPLES] =
		(struct pollfd){ daemon->sampler ? sampler_fd(daemon->sampler) : -1, POLLIN, 0 };
	fds[LISTENER] = (struct pollfd){ daemon->listener, POLLIN, 0 };
	watching_fds(daemon, &fds[WATCHING]);
	for (size_t i = 0; i < clients; i++)
		fds[CLIENTS + i] = (struct pollfd){ daemon->clients[i].fd, POLLIN, 0 };
	poll(fds, CLIENTS + clients, timeout_of(daemon));
	if (fds[SIGNALS].revents)
		read_signals(daemon, signals);
	for (size_t i = 0; i < clients; i++)
		if (fds[CLIENTS + i].revents)
			client_read(&daemon->clients[i]);
	if (fds[LISTENER].revents)
		clients_accept(daemon);
	return fds[SIGNALS].revents || fds[SAMPLES].revents || daemon->client_count ||
	       daemon->labels.trace || daemon->stop_at || monotonic_ns() >= daemon->round_at;
}

static void log_warning(const struct daemon *daemon)
{
	char *warning = daemon->sampler ? sampling_take_warning(daemon->sampler) : NULL;

	if (warning)
		daemon_log("%s", warning);
	free(warning);
}

int daemon_run(struct daemon *daemon)
{
	static struct pollfd fds[CLIENTS + MAX_CLIENTS];
	sigset_t handled;
	int signals;

	daemon_signals(&handled);
	signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	while (!daemon->done) {
		const bool has_other_work = wait_for_work(daemon, signals, fds);

		watching_work(daemon, &fds[WATCHING]);
		if (!has_other_work)
			continue;
		daemon->round_at = monotonic_ns() + SAMPLER_ROUND_MS * NS_PER_MS;
		if (daemon->labels.trace)
			labels_follow(daemon);
		else
			daemon_count_samples(daemon, UINT64_MAX);
		log_warning(daemon);
		clients_work(daemon);
		labels_end_if_unused(daemon);
		writer_work(daemon);
	}
	writer_end(daemon);
	publisher_end(daemon);
	daemon_release(daemon);
	return daemon->writer.failure[0] != 0;
}
