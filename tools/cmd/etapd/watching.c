// SPDX-License-Identifier: MIT
/* Runs the watcher in the daemon: follows the module and the off switch, and passes findings on. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/doctor/diagnose.h"
#include "capture/source/source.h"
#include "daemon.h"
#include "profile/sampling.h"
#include "trace/producers/choice.h"
#include "watch/switch.h"

#define ATTACH_EVERY NS_PER_S
/* After a failure that took more than a look at the device. */
#define RETRY_AFTER (30 * NS_PER_S)

static void found(void *context, struct findings *findings)
{
	struct watching *watching = context;

	keeper_add(&watching->keeper, findings);
	recent_add(&watching->recent, findings);
}

static void warn(const char *text)
{
	daemon_log("%s", text);
}

static void note_trouble(struct watching *watching, int error)
{
	char text[sizeof(watching->trouble)];

	watch_explain_error(text, sizeof(text), error);
	if (strcmp(text, watching->trouble) != 0)
		daemon_log("not watching requests until this is mended: %s", text);
	memcpy(watching->trouble, text, sizeof(text));
}

/* Whether a look at the module's device gives this error. */
static bool is_soon_known(int error)
{
	return error == -ENOENT || error == -ENXIO || error == -ENODEV || error == -EACCES ||
	       error == -ESHUTDOWN;
}

static void attach(struct watching *watching)
{
	const enum producer producer = producer_chosen();
	int error;

	if (monotonic_ns() < watching->retry_at[producer])
		return;
	error = watcher_attach(watching->watcher);
	if (error) {
		if (producer == PRODUCER_BPF || !is_soon_known(error))
			watching->retry_at[producer] = monotonic_ns() + RETRY_AFTER;
		note_trouble(watching, error);
		return;
	}
	if (watching->trouble[0])
		daemon_log("watching requests again");
	watching->trouble[0] = '\0';
	source_warn_of_hooks(&(struct source){ .trace = watcher_trace(watching->watcher) });
}

bool watching_start(struct daemon *daemon)
{
	struct watching *watching = &daemon->watching;
	struct watcher_options options = { .rules = &daemon->settings.config.rules,
					   .found = found,
					   .warn = warn,
					   .cache = daemon->cache,
					   .context = watching };
	struct database_error error;

	watching->run = (uint64_t)daemon->started;
	watching->keeper.counted_at = daemon->started;
	watching->keeper.bytes = store_bytes(daemon->settings.database);
	if (!watch_is_on(options.rules))
		return publisher_start(daemon);
	if (store_next_number(daemon->settings.database, &options.first_number, &error))
		return !cli_error("cannot read %s", error.text);
	if (error.text[0])
		daemon_log("%s", error.text);
	watching->watcher = watcher_new(&options);
	if (!publisher_start(daemon))
		return false;
	if (!daemon->off)
		attach(watching);
	return true;
}

void watching_fds(const struct daemon *daemon, struct pollfd fds[WATCHING_FDS])
{
	const struct watching *watching = &daemon->watching;

	for (size_t i = 0; i < WATCHING_FDS; i++)
		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (watching->watcher)
		watcher_fds(watching->watcher, fds);
	if (watching->keeper.child)
		fds[WATCHER_FDS].fd = watching->keeper.done;
	if (watching->publisher.child)
		fds[WATCHER_FDS + 1].fd = watching->publisher.done;
}

static bool is_watching(const struct watching *watching)
{
	return watching->watcher && watcher_is_attached(watching->watcher);
}

int watching_timeout(const struct daemon *daemon)
{
	return is_watching(&daemon->watching) ? watcher_timeout(daemon->watching.watcher) : -1;
}

void watching_switch(struct daemon *daemon, bool on)
{
	struct watching *watching = &daemon->watching;

	if (on != daemon->off)
		return;
	daemon->off = !on;
	daemon_log(on ? "ETAP is on again" : "ETAP is switched off; `etap on` turns it on again");
	if (on) {
		if (daemon->settings.sampling.hz)
			daemon->sampler = sampling_start(&daemon->settings.sampling, daemon->cache);
		watching->attach_at = 0;
		memset(watching->retry_at, 0, sizeof(watching->retry_at));
		return;
	}
	if (watching->watcher)
		watcher_detach(watching->watcher);
	labels_end(daemon);
	if (daemon->sampler) {
		daemon_count_samples(daemon, UINT64_MAX);
		sampler_close(daemon->sampler);
	}
	daemon->sampler = NULL;
}

/* The module costs less than BPF, and sees more. */
static void move_to_module(struct watching *watching)
{
	if (!watcher_uses_bpf(watching->watcher) || producer_chosen() != PRODUCER_MODULE ||
	    module_check())
		return;
	daemon_log("the module has been loaded, and takes over from BPF");
	watcher_finish(watching->watcher);
	watcher_detach(watching->watcher);
}

/* A module that is loaded anew is on, so `etap off; rmmod etap; modprobe etap` needs no `etap on`. */
static void follow_module(struct daemon *daemon)
{
	struct watching *watching = &daemon->watching;
	const enum module_switch state = module_switch_state();

	if (state == MODULE_OFF || (state == MODULE_ON && watching->module_was_off))
		watching_switch(daemon, state == MODULE_ON);
	if (state != MODULE_ABSENT)
		watching->module_was_off = state == MODULE_OFF;
	if (!watching->watcher || daemon->off || daemon->stop_at)
		return;
	move_to_module(watching);
	if (!is_watching(watching))
		attach(watching);
}

void watching_work(struct daemon *daemon, const struct pollfd fds[WATCHING_FDS])
{
	struct watching *watching = &daemon->watching;
	const bool uses_bpf = watching->watcher && watcher_uses_bpf(watching->watcher);
	const int error = is_watching(watching) ? watcher_work(watching->watcher, fds) : 0;
	const uint64_t now = monotonic_ns();

	if (error && error != -ESHUTDOWN)
		note_trouble(watching, error);
	if (error == -ESHUTDOWN && uses_bpf)
		watching_switch(daemon, false);
	if ((uses_bpf || !is_watching(watching)) &&
	    (now >= watching->attach_at || error == -ESHUTDOWN)) {
		watching->attach_at = now + ATTACH_EVERY;
		follow_module(daemon);
	}
	keeper_work(daemon, fds[WATCHER_FDS].revents);
	publisher_work(daemon, fds[WATCHER_FDS + 1].revents);
}

void watching_end(struct daemon *daemon)
{
	struct watching *watching = &daemon->watching;

	if (watching->watcher) {
		watcher_finish(watching->watcher);
		watcher_detach(watching->watcher);
	}
	keeper_finish(daemon);
	watcher_free(watching->watcher);
	watching->watcher = NULL;
}

const char *watching_producer(const struct daemon *daemon)
{
	const struct watching *watching = &daemon->watching;

	if (!is_watching(watching))
		return "";
	return producer_name(watcher_uses_bpf(watching->watcher) ? PRODUCER_BPF : PRODUCER_MODULE);
}

static uint64_t cpu_time(int who)
{
	struct rusage usage = { 0 };

	getrusage(who, &usage);
	return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
	       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

/* The producer's buffers are mapped, and so would count as shared pages. */
static uint64_t own_memory(void)
{
	unsigned long resident = 0, shared = 0;
	char line[128], *at = line;

	if (read_setting("/proc/self/statm", line, sizeof(line))) {
		strtoul(at, &at, 10);
		resident = strtoul(at, &at, 10);
		shared = strtoul(at, &at, 10);
	}
	return (resident - shared) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void watching_overview(struct daemon *daemon, struct overview *overview)
{
	static struct utsname system;
	static char boot_id[64];
	struct watching *watching = &daemon->watching;

	*overview = (struct overview){ .time = monotonic_ns() };
	if (watching->watcher)
		watcher_overview(watching->watcher, overview);
	uname(&system);
	read_setting("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	overview->host = system.nodename;
	overview->kernel = system.release;
	overview->boot_id = boot_id;
	overview->started = watching->run;
	if (!watching->watcher)
		overview->trouble =
			"etapd was not asked to; give it --over, or set that in its file";
	else if (daemon->off)
		overview->trouble = "ETAP is switched off";
	else if (!is_watching(watching))
		overview->trouble = watching->trouble;
	overview->cpu_ns += cpu_time(RUSAGE_SELF) + cpu_time(RUSAGE_CHILDREN);
	overview->resident_bytes = own_memory();
	overview->database_bytes = watching->keeper.bytes;
	overview->unsaved_verdicts = watching->keeper.unsaved;
	overview->samples = daemon->samples;
	overview->lost_samples = daemon->lost;
	overview->pushed_spans = watching->recent.pushed;
	overview->dropped_spans = watching->recent.dropped +
				  (watching->recent.has_pusher ? watching->recent.evicted : 0);
}
