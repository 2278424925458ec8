// SPDX-License-Identifier: MIT
/* The health checks of the module: its devices, clock, buffers and events, and who holds it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <etap/control.h>
#include <etap/layout.h>

#include "util/alloc.h"
#include "capture/doctor/diagnose.h"
#include "capture/source/pairing.h"
#include "capture/source/producer.h"
#include "util/out.h"
#include "capture/doctor/health.h"

#define EVENTS_NAMED 12
#define FAILURES "/sys/module/etap/parameters/failures"
#define HOOKS_REMEDY \
	"what needs these hooks is left out; if the kernel is newer than ETAP, update ETAP"

static void report_refusal(const struct health *health, const char *check, const char *device,
			   int error)
{
	struct diagnosis diagnosis;

	diagnose_module(&diagnosis, device, error);
	health_report(health, check, HEALTH_FAILED, diagnosis.remedy, "%s", diagnosis.cause);
}

static void check_probes(const struct health *health)
{
	const int fd = open(ETAP_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0) {
		close(fd);
		health_report(health, "probes", HEALTH_OK, NULL, "your programs can write probes");
	} else if (errno == EACCES) {
		health_report(health, "probes", HEALTH_FAILED,
			      "run 'chmod 666 " ETAP_DEVICE "' as root",
			      ETAP_DEVICE ": permission denied");
	} else {
		report_refusal(health, "probes", ETAP_DEVICE, errno);
	}
}

static void check_clock(const struct health *health, const struct etap_ioc_info *info)
{
	char source[64];

	read_setting("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
		     sizeof(source));
	if (info->clock == ETAP_CLOCK_MONOTONIC)
		health_report(
			health, "clock", HEALTH_LIMITED,
			"see available_clocksource in /sys/devices/system/clocksource/clocksource0",
			"the clocksource is %s, not the CPU's counter: times are right, but each record costs more",
			source);
	else
		health_report(health, "clock", HEALTH_OK, NULL, "the CPU's counter (%s)", source);
}

static void check_buffers(const struct health *health, const struct etap_ioc_info *info)
{
	if (info->dropped || info->corrupt || info->lost_names || info->refused_definitions)
		health_report(
			health, "buffers", HEALTH_LIMITED,
			"enable fewer events, or make the buffers larger with 'etap resize'",
			"%s records dropped, %s batches corrupt, %s names lost, %s event definitions refused",
			COUNT(info->dropped), COUNT(info->corrupt), COUNT(info->lost_names),
			COUNT(info->refused_definitions));
	else
		health_report(health, "buffers", HEALTH_OK, NULL,
			      "%s per CPU; %s records so far, none dropped",
			      BYTESIZE(info->mb_size), COUNT(info->emitted));
}

/* For flagged threads only, so that next to nothing is recorded. It ends with the handle. */
static void attach_subsystem(struct etap_control *control, const char *subsystem)
{
	struct etap_wish wish = { .size = sizeof(wish),
				  .flags = ETAP_TRACE_EVENT_ON | ETAP_TRACE_EVENT_OWNED,
				  .mode = ETAP_MONITORED,
				  .type = ETAP_CONTENTION | ETAP_DURATION,
				  .count = 1,
				  .patterns = &subsystem };

	/* What could not be attached is marked in the table. */
	etap_control_wish(control, &wish);
}

static void check_events(const struct health *health, struct etap_control *control)
{
	bool attached[ETAP_MAX_SUBSYSTEMS] = { false };
	unsigned int total = 0, missing = 0;
	struct out names;

	out_memory(&names);
	for (unsigned int row = 0; row < etap_control_event_count(control); row++) {
		const struct etap_event_entry *entry = etap_control_event(control, row);
		const struct etap_event_def *def = etap_control_definition(control, entry);
		bool *done = &attached[entry->subsystem % ETAP_MAX_SUBSYSTEMS];

		if (entry->id >= ETAP_FIRST_APP_EVENT || !strcmp(def->subsystem, "user"))
			continue;
		/* Every answer of `etap why` leans on pairing, and trying it costs next to nothing. */
		if (!*done && (health->attach || !strcmp(def->subsystem, "ipc")))
			attach_subsystem(control, def->subsystem);
		*done = true;
		total++;
		if (entry->flags & ETAP_EVENT_UNAVAILABLE && missing++ < EVENTS_NAMED)
			out_printf(&names, " %s.%s", def->subsystem, def->name);
	}
	if (missing)
		health_report(health, "events", HEALTH_LIMITED,
			      "this kernel lacks their hooks; the other events work",
			      "%u of %u kernel events are unavailable:%s%s", missing, total,
			      out_string(&names), missing > EVENTS_NAMED ? " ..." : "");
	else if (health->attach)
		health_report(health, "events", HEALTH_OK, NULL, "all %u kernel events attach",
			      total);
	else
		health_report(health, "events", HEALTH_OK, NULL,
			      "%u kernel events, none known to fail; --attach tries them", total);
	out_close(&names);
}

static void check_pairing(const struct health *health, const struct etap_control *control)
{
	const struct etap_ioc_ipc_info info = pairing_info(control);
	char parts[PAIRING_PARTS_SIZE];

	if (info.unavailable)
		health_report(health, "pairing", HEALTH_LIMITED, "the lines on hooks say why",
			      "messages are not followed through: %s",
			      pairing_parts(parts, info.unavailable));
	else if (info.tested)
		health_report(health, "pairing", HEALTH_OK, NULL,
			      "a test message was followed through: %s",
			      pairing_parts(parts, info.tested));
	else
		health_report(health, "pairing", HEALTH_LIMITED, "'dmesg' may say more",
			      "no test message could be sent");
}

/* The module keeps a line for each hook that it could not attach, or that failed its test. */
static void check_hooks(const struct health *health)
{
	FILE *failures = fopen(FAILURES, "re");
	unsigned int count = 0;
	char *line = NULL;
	size_t room = 0;

	if (!failures) {
		health_report(health, "hooks", HEALTH_LIMITED, "'dmesg' has each failure",
			      FAILURES ": %s", strerror(errno));
		return;
	}
	while (getline(&line, &room, failures) > 0) {
		/* One remedy serves them all, so it follows the last. */
		const bool is_last = ungetc(getc(failures), failures) == EOF;

		line[strcspn(line, "\n")] = '\0';
		health_report(health, "hooks", HEALTH_LIMITED, is_last ? HOOKS_REMEDY : NULL, "%s",
			      line);
		count++;
	}
	if (!count)
		health_report(health, "hooks", HEALTH_OK, NULL,
			      "each that was tried has passed its checks");
	free(line);
	fclose(failures);
}

static void check_control(const struct health *health)
{
	struct etap_ioc_info info = { .size = sizeof(info) };
	struct etap_control *control = NULL;
	int error = etap_control_open(&control);

	if (!error)
		error = etap_control_info(control, &info);
	if (!error && info.layout != ETAP_LAYOUT_VERSION)
		error = -EPROTO;
	if (error) {
		report_refusal(health, "tracing", ETAP_CONTROL_DEVICE, error);
	} else {
		health_report(health, "tracing", HEALTH_OK, NULL,
			      "you can turn events on and read them");
		check_clock(health, &info);
		check_buffers(health, &info);
		check_events(health, control);
		check_pairing(health, control);
		check_hooks(health);
	}
	if (control)
		etap_control_close(control);
}

static void list_dependants(struct out *text)
{
	DIR *holders = opendir("/sys/module/etap/holders");
	const struct dirent *entry;

	while (holders && (entry = readdir(holders)))
		if (entry->d_name[0] != '.')
			out_printf(text, ", the module %s", entry->d_name);
	if (holders)
		closedir(holders);
}

static void check_unload(const struct health *health)
{
	struct health_finding finding = { .check = "unload", .detail = "nothing holds the module" };
	struct module_users found = { 0 };
	char references[32];
	struct out text;

	out_memory(&text);
	finding.users = &found;
	if (!read_setting("/sys/module/etap/refcnt", references, sizeof(references))) {
		finding.detail = "this kernel does not unload modules";
	} else if (strcmp(references, "0")) {
		module_users_find(&found);
		out_printf(&text, "the module is held by %zu process%s", found.count,
			   found.count == 1 ? "" : "es");
		list_dependants(&text);
		if (found.hidden)
			out_printf(&text, ", and perhaps by some of %zu that only root can inspect",
				   found.hidden);
		else if (!found.count)
			out_str(&text,
				" here; a BPF hook or a process of another pid namespace may hold it");
		finding.detail = out_string(&text);
		finding.remedy = "before 'rmmod etap', run 'etap off' and end those that are left";
	}
	health->report(&finding, health->context);
	free(found.users);
	out_close(&text);
}

void health_check_module(const struct health *health)
{
	char version[64];

	if (access("/sys/module/etap", F_OK) && access(ETAP_DEVICE, F_OK)) {
		struct diagnosis diagnosis;

		diagnose_module(&diagnosis, ETAP_CONTROL_DEVICE, ENOENT);
		health_report(health, "module", producer_is_bpf() ? HEALTH_LIMITED : HEALTH_FAILED,
			      diagnosis.remedy, "%s", diagnosis.cause);
		return;
	}
	if (read_setting("/sys/module/etap/version", version, sizeof(version)) &&
	    strcmp(version, ETAP_VERSION))
		health_report(health, "module", HEALTH_LIMITED,
			      "install both from one release, then 'rmmod etap && modprobe etap'",
			      "version %s is loaded, and these tools are " ETAP_VERSION, version);
	else
		health_report(health, "module", HEALTH_OK, NULL, "loaded%s%s",
			      *version ? ", version " : "", version);
	if (read_setting("/sys/module/etap/parameters/off", version, sizeof(version)) &&
	    *version == 'Y') {
		report_refusal(health, "switch", ETAP_CONTROL_DEVICE, ESHUTDOWN);
		return;
	}
	check_probes(health);
	check_control(health);
	check_unload(health);
}
