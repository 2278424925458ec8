// SPDX-License-Identifier: MIT
/* Finds libetap-preload, hands it to a command, and keeps that command from outrunning us. */
#include <errno.h>
#include <etap/control.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "trace/producer.h"
#include "util/cli.h"
#include "util/installed.h"
#include "capture/child/preload.h"
#include "capture/child/program.h"
#include "preload/filters.h"
#include "preload/wire.h"

#define LIBRARY "libetap-preload.so"
#define BUSY_PERIOD_NS 5000000
#define IDLE_PERIOD_NS 25000000

struct preload {
	char *library, *pace_path;
	char *hindered; /* the command's file, if it was warned of */
	void (*in_child)(void *context); /* the source's own */
	void *context;
	struct preload_pace *page;
	int page_fd, timer;
	uint32_t paid, waited; /* as they stood in the round before */
	uint64_t waited_us;
};

static void warn_missed(const char *path, const char *reason)
{
	cli_warn(
		"libetap-preload cannot get into %s: %s; its allocations and pthread locks are not seen",
		path, reason);
}

void preload_explain_missed(const struct preload *preload, const struct subjects *subjects)
{
	const struct intern *missed = &subjects->missed;

	for (uint32_t i = 1; i <= subjects->sandboxed.count; i++)
		cli_warn(
			"%s set a seccomp filter, which might end it for libetap-preload's calls; its allocations and pthread locks are not seen from then on",
			(const char *)intern_key(&subjects->sandboxed, i));
	for (uint32_t i = 1; i <= missed->count; i++) {
		const char *path = intern_key(missed, i);

		if (!preload || !preload->hindered || strcmp(path, preload->hindered) != 0)
			warn_missed(
				path,
				program_resists_preload(path) ?:
					"perhaps LD_PRELOAD was cleared, a seccomp filter confines it, or " LIBRARY
					" or /dev/etap is out of its reach");
	}
}

static void prepend(const char *variable, const char *first)
{
	const char *others = getenv(variable) ?: "";
	char *list = xasprintf("%s%s%s", first, *others ? ":" : "", others);

	setenv(variable, list, 1);
	free(list);
}

static void in_child(void *context)
{
	const struct preload *preload = context;
	char *filters = xasprintf("%lu", preload_count_filters());

	setenv(PRELOAD_FILTERS_VARIABLE, filters, 1);
	free(filters);
	prepend("LD_PRELOAD", preload->library);
	/* Else AddressSanitizer ends a program in which any library comes before its own. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
	setenv(PRELOAD_PACE_VARIABLE, preload->pace_path, 1);
	if (preload->in_child)
		preload->in_child(preload->context);
}

/* The loader splits its list at these, and has no way to quote them. */
static void avoid_separators(struct preload *preload)
{
	char *folder = preload->library;

	if (!strpbrk(folder, " :"))
		return;
	*strrchr(folder, '/') = '\0';
	preload->library = xasprintf("/proc/%d/fd/%d/" LIBRARY, getpid(),
				     open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC));
	free(folder);
}

bool preload_is_wanted(const struct source *source)
{
	for (unsigned int i = 0; source->command && i < source->nr_patterns; i++) {
		if (strncasecmp(source->patterns[i], "heap", 4) == 0 ||
		    strncasecmp(source->patterns[i], "pthread", 7) == 0)
			return true;
	}
	return false;
}

struct preload *preload_prepare(struct source *source)
{
	char *library = installed_file(LIBRARY, "ETAP whole"), *program;
	struct preload *preload;
	const char *reason;

	if (!library)
		return NULL;
	preload = xcalloc(1, sizeof(*preload));
	preload->library = library;
	avoid_separators(preload);
	preload->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	preload->page_fd = memfd_create("etap-pace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (preload->timer < 0 || preload->page_fd < 0 ||
	    ftruncate(preload->page_fd, sizeof(*preload->page)) ||
	    fcntl(preload->page_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    (preload->page = mmap(NULL, sizeof(*preload->page), PROT_READ | PROT_WRITE, MAP_SHARED,
				  preload->page_fd, 0)) == MAP_FAILED)
		cli_die("cannot share memory with the command: %m");
	preload->pace_path = xasprintf("/proc/%d/fd/%d", getpid(), preload->page_fd);
	source->needs_module = source->needs_module ?: "following the command's heap or locks";
	preload->in_child = source->in_child;
	preload->context = source->context;
	source->in_child = in_child;
	source->context = preload;
	program = find_program(source->command[0]);
	reason = program ? program_resists_preload(program) : NULL;
	if (reason) {
		warn_missed(program, reason);
		preload->hindered = program;
	} else {
		free(program);
	}
	return preload;
}

/* A round empties the buffers, so what had been paid for at the one before has been read now. */
static int each_round(void *context, struct trace *trace)
{
	struct preload *preload = context;
	struct preload_pace *page = preload->page;
	const uint32_t paid = __atomic_load_n(&page->paid, __ATOMIC_RELAXED);
	const uint32_t waited = __atomic_load_n(&page->waited, __ATOMIC_RELAXED);
	const uint32_t unread = paid - preload->paid;
	struct itimerspec next = { .it_value.tv_nsec = unread ? BUSY_PERIOD_NS : IDLE_PERIOD_NS };

	(void)trace;
	__atomic_store_n(&page->read, preload->paid, __ATOMIC_RELAXED);
	__atomic_fetch_add(&page->rounds, 1, __ATOMIC_RELAXED);
	preload->paid = paid;
	preload->waited_us += waited - preload->waited;
	preload->waited = waited;
	if (unread > page->window / 4)
		next.it_value.tv_nsec = 1;
	return timerfd_settime(preload->timer, 0, &next, NULL) ? -errno : 0;
}

int preload_pace(struct preload *preload, struct trace *trace)
{
	const struct trace_producer pacer = { .context = preload,
					      .fd = preload->timer,
					      .drain = each_round };
	struct etap_ioc_info info = { .size = sizeof(info) };
	int error = trace_control(trace) ? etap_control_info(trace_control(trace), &info) : -ENODEV;

	error = error ?: trace_add_producer(trace, &pacer);
	if (error < 0)
		return cli_error("cannot pace the command: %s", strerror(-error));
	/* All of it may land in one CPU's buffer, beside the kernel's records. */
	preload->page->window = info.mb_size / 3 / PRELOAD_PACE_UNIT;
	preload->page->magic = PRELOAD_PACE_MAGIC;
	return 0;
}

uint64_t preload_waited(const struct preload *preload)
{
	return preload->waited_us * 1000;
}

void preload_free(struct preload *preload)
{
	if (!preload)
		return;
	munmap(preload->page, sizeof(*preload->page));
	close(preload->page_fd);
	close(preload->timer);
	free(preload->library);
	free(preload->pace_path);
	free(preload->hindered);
	free(preload);
}
