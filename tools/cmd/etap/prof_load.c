// SPDX-License-Identifier: MIT
/* Finds and reads the samples that `etap prof` was asked for. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/outfile.h"
#include "trace/cgroup.h"
#include "trace/loss.h"
#include "util/parse.h"
#include "capture/source/source.h"
#include "prof.h"
#include "prof_span.h"
#include "profile/control.h"
#include "profile/database.h"
#include "profile/label_users.h"
#include "profile/records.h"
#include "profile/unnamed.h"
#include "util/json.h"

#define STATUS_SECONDS 3
#define FLUSH_SECONDS 60

static bool has_epochs(const char *database)
{
	struct epoch_entry *epochs = NULL;
	const int count = database ? database_list(database, &epochs) : 0;

	free(epochs);
	return count > 0;
}

/* The user's own if it holds anything, and else the machine's. */
static char *default_database(void)
{
	char *own = control_own_database();

	if (!has_epochs(own)) {
		free(own);
		return xstrdup(CONTROL_SYSTEM_DATABASE);
	}
	if (!database_is_same(own, CONTROL_SYSTEM_DATABASE) && has_epochs(CONTROL_SYSTEM_DATABASE))
		cli_note(
			"reading your own profiles in %s; for the machine's, give --db " CONTROL_SYSTEM_DATABASE,
			own);
	return own;
}

char *prof_find_database(const char *given)
{
	static struct control_message reply;
	int error = control_ask_usual("status", STATUS_SECONDS, &reply);
	const char *running = error ? "" : control_value(&reply, "database");
	char *database = given ? xstrdup(given) : *running ? xstrdup(running) : default_database();

	if (database_is_same(database, running) && !access(database, R_OK)) {
		error = control_ask_usual("flush", FLUSH_SECONDS, &reply);
		if (!error && strcmp(reply.words[0], "ok") != 0)
			cli_warn("the latest samples are missing: %s", reply.words[1]);
	}
	if (error == -ETIMEDOUT || error == -ETIME)
		cli_warn("etapd does not answer, so its latest samples may be missing");
	return database;
}

static int list(const char *database, struct epoch_entry **epochs)
{
	int count = database_list(database, epochs);

	if (count == -EACCES)
		cli_error("%s: permission denied; run as root or join the group etap", database);
	else if (count == -ENOTDIR)
		cli_error("%s is not a folder; for a recording, leave out --db", database);
	else if (count == -ENOENT || !count)
		cli_error("there are no profiles in %s; start etapd, or name a database with --db",
			  database);
	else if (count < 0)
		cli_error("%s: %s", database, strerror(-count));
	return count;
}

static int find_epoch(const struct epoch_entry *epochs, int count, const char *name)
{
	static const char *const words[] = { "latest", "previous", NULL };
	int back = parse_keyword(name, words);

	for (int i = 0; i < count; i++)
		if (!strcmp(epochs[i].name, name))
			return i;
	return back >= 0 && back < count ? count - 1 - back : -1;
}

bool prof_has_epoch(const char *database, const char *name)
{
	struct epoch_entry *epochs;
	int count = database_list(database, &epochs);
	bool found = find_epoch(epochs, count, name) >= 0;

	free(epochs);
	return found;
}

static int load_database(struct profile *profile, const struct prof_selection *selection)
{
	const struct source *options = &selection->source;
	const struct profile_filter filter = {
		.label = selection->filter.label,
		.label_uid = selection->filter.label_uid,
		.processes = options->comms,
		.cgroups = options->cgroups,
		.containers = options->containers,
		.pids = options->pids,
		.nr_pids = options->nr_pids,
	};
	const struct database_query query = { moment_wall(&options->first),
					      moment_wall(&options->last), &filter };
	struct epoch_entry *epochs;
	int count, first = 0, failures = 0;

	if (selection->span)
		cli_usage("a database has no spans; --span is for a recording");
	if (options->nr_tids)
		cli_usage("a database knows threads by name only; --tid is for a recording");
	if (options->last.kind && moment_wall(&options->last) <= moment_wall(&options->first))
		cli_usage("--until must be later than --since");
	count = list(selection->database, &epochs);
	if (count <= 0)
		return 1;
	if (selection->epoch) {
		first = find_epoch(epochs, count, selection->epoch);
		count = first + 1;
	}
	for (int i = first; i >= 0 && i < count; i++) {
		struct database_error error;

		if (!database_read(selection->database, epochs[i].name, &query, profile, &error))
			continue;
		cli_warn("%s; what cannot be read is left out", error.text);
		failures++;
	}
	free(epochs);
	if (first < 0)
		return cli_error("there is no epoch '%s' in %s; `etap prof --epochs` lists them",
				 selection->epoch, selection->database);
	if (failures && !profile->samples)
		return cli_error("no samples could be read from %s", selection->database);
	if (profile->without_pid)
		cli_warn(
			"%s samples may be of that pid too: an older etapd merged them without their pids; "
			"choose by --process to include them",
			COUNT(profile->without_pid));
	return filter.label && !filter.label_uid ? label_keep_one_user(profile, filter.label) : 0;
}

/* A container's name may come after its first samples, so until the end a stack has its cgroup's number. */
struct placed_samples {
	struct intern stacks; /* -> count */
	struct intern cgroups; /* ids */
};

static void take_sample(struct placed_samples *samples, struct sample_reader *reader,
			struct trace *trace, const struct trace_record *record, bool with_tid)
{
	struct profile *profile = reader->profile;
	const struct trace_task *task = record->task;
	struct profile_stack stack;
	int64_t wall;

	if (!sample_read(reader, trace, record, &stack))
		return;
	wall = trace_wall_time(trace, record->time);
	profile_cover(profile, wall, wall);
	if (task->flags & TRACE_TASK_IDLE)
		stack.thread = stack.process;
	else if (!(task->flags & TRACE_TASK_UNKNOWN))
		stack.thread = profile_add_string(profile, task->comm);
	stack.tid = with_tid ? task->tid : 0;
	stack.cgroup = profile_intern(&samples->cgroups, &task->cgroup, sizeof(task->cgroup));
	++*intern_value(&samples->stacks,
			profile_intern(&samples->stacks, &stack, profile_stack_size(&stack)));
}

/* As etapd stores it: NAMESPACE/POD/CONTAINER in a pod. */
static uint32_t add_container(struct profile *profile, const struct trace_cgroup *cgroup)
{
	uint32_t string;
	char *name;

	if (!cgroup->pod)
		return profile_add_string(profile, cgroup->container);
	name = xasprintf("%s/%s/%s", cgroup->pod_namespace ?: "", cgroup->pod,
			 cgroup->container ?: "");
	string = profile_add_string(profile, name);
	free(name);
	return string;
}

/* Frees @samples. Returns whether any had a cgroup. */
static bool add_samples(struct profile *profile, struct placed_samples *samples,
			struct trace *trace)
{
	struct profile_stack stack;
	bool any_cgroup = false;

	for (uint32_t id = 1; id <= samples->stacks.count; id++) {
		const struct trace_cgroup *cgroup;

		memcpy(&stack, intern_key(&samples->stacks, id), intern_size(&samples->stacks, id));
		cgroup = trace_cgroup(
			trace, *(const uint64_t *)intern_key(&samples->cgroups, stack.cgroup));
		stack.cgroup = cgroup ? profile_add_string(profile, cgroup->path) : 0;
		stack.container = cgroup ? add_container(profile, cgroup) : 0;
		profile_add_stack(profile, &stack, *intern_value(&samples->stacks, id));
		any_cgroup |= cgroup != NULL;
	}
	intern_free(&samples->stacks);
	intern_free(&samples->cgroups);
	return any_cgroup;
}

static int load_recording(struct profile *profile, const struct prof_selection *selection)
{
	struct source source = source_copy(&selection->source);
	struct sample_reader reader = { .profile = profile };
	struct prof_span span = { .name = selection->span };
	const struct trace_record *record;
	struct placed_samples samples = { 0 };
	bool sampled, has_cgroups;
	int status;

	source.quiet = true;
	if (prof_span_open(&span, &source))
		return source_close(&source);
	while (prof_span_next(&span, &source, &record) > 0)
		if (sample_is(record))
			take_sample(&samples, &reader, source.trace, record, selection->with_tids);
	has_cgroups = add_samples(profile, &samples, source.trace);
	sample_reader_free(&reader);
	profile->other_losses = trace_losses(source.trace);
	profile->lost = profile->other_losses.count[LOSS_SAMPLES];
	profile->other_losses.count[LOSS_SAMPLES] = 0;
	sampled = trace_event_named(source.trace, SAMPLE_EVENT);
	status = source_close(&source);
	if (!status && !sampled)
		return cli_error("%s holds no samples; make one with `etap record --sample 99`",
				 selection->source.file);
	if (!status && profile->samples && selection->needs_containers && !has_cgroups)
		return cli_error(
			"%s holds no cgroups; record as root or with the module, or ask etapd's database",
			selection->source.file);
	return status;
}

int prof_load(struct profile *profile, const struct prof_selection *selection)
{
	const int status = selection->source.file ? load_recording(profile, selection) :
						    load_database(profile, selection);

	if (!status && !selection->source.file)
		profile_name_offsets(profile);
	return status;
}

static void print_epoch(struct out *out, const struct epoch_entry *epoch,
			const struct profile *profile, const char *damage, bool as_json)
{
	if (as_json) {
		struct json *const json = &(struct json){ .out = out };

		json_object(json, NULL);
		json_text(json, "epoch", epoch->name);
		json_i64(json, "start", profile->start);
		json_i64(json, "end", profile->end);
		json_u64(json, "samples", profile->samples);
		json_u64(json, "lost", profile->lost);
		json_u64(json, "bytes", epoch->bytes);
		json_text(json, "error", damage);
		json_end_object(json);
		json_end_line(json);
		return;
	}
	out_printf(out, "%-16s %10s %12s %8s %10s%s", epoch->name,
		   DURATION((uint64_t)(profile->end - profile->start)), COUNT(profile->samples),
		   COUNT(profile->lost), BYTESIZE(epoch->bytes), damage ? "  " : "");
	out_text(out, damage ? damage : "");
	out_char(out, '\n');
}

int prof_list_epochs(struct out *out, const char *database, bool json)
{
	struct epoch_entry *epochs;
	int count = list(database, &epochs);

	if (count > 0 && !json)
		out_printf(out, "%-16s %10s %12s %8s %10s\n", "epoch", "length", "samples", "lost",
			   "size");
	for (int i = 0; i < count; i++) {
		struct profile profile = { 0 };
		struct database_error error;
		bool failed = database_read(database, epochs[i].name, &(struct database_query){ 0 },
					    &profile, &error);

		print_epoch(out, &epochs[i], &profile, failed ? error.text : NULL, json);
		profile_free(&profile);
	}
	free(epochs);
	return count <= 0;
}
