// SPDX-License-Identifier: MIT
/* Exports a recording as a CTF 1.8 folder, and writes its metadata. */
#include "export/ctf/ctf.h"
#include "util/losses.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/parse.h"

static const char types[] =
	"\n"
	"typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := u16;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
	"typealias integer { size = 8; align = 8; signed = false; base = 16; } := x8;\n"
	"typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
	"\n"
	"trace {\n"
	"\tmajor = 1;\n"
	"\tminor = 8;\n"
	"\tbyte_order = le;\n"
	"\tpacket.header := struct { u32 magic; u32 stream_id; };\n"
	"};\n\n";

static const char stream[] =
	"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; }"
	" := time;\n"
	"\n"
	"stream {\n"
	"\tid = 0;\n"
	"\tpacket.context := struct {\n"
	"\t\ttime timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;\n"
	"\t\tu64 packet_seq_num; u64 events_discarded; u32 cpu_id;\n"
	"\t};\n"
	"\tevent.header := struct { u16 id; time timestamp; };\n"
	"\tevent.context := struct { s32 _pid; s32 _tid; string _procname; };\n"
	"};\n\n";

static void declare_text(struct out *out, const char *key, const char *text)
{
	out_printf(out, "\t%s = ", key);
	ctf_literal(out, text, strlen(text));
	out_str(out, ";\n");
}

/* Viewers choose the names that they look for by the tracer's name and version. */
static void declare_origin(struct out *out, struct trace *trace)
{
	const struct trace_meta *meta = trace_meta(trace);
	int64_t offset = (int64_t)((uint64_t)trace_wall_time(trace, meta->start) - meta->start);
	const struct trace_losses losses = trace_losses(trace);
	int64_t second = NS_PER_S, rest = (offset % second + second) % second;

	out_str(out, "env {\n"
		     "\tdomain = \"kernel\";\n"
		     "\tsysname = \"Linux\";\n"
		     "\ttracer_name = \"lttng-modules\";\n"
		     "\ttracer_major = 2;\n"
		     "\ttracer_minor = 13;\n"
		     "\ttracer_patchlevel = 0;\n");
	declare_text(out, "etap_version", meta->version);
	declare_text(out, "hostname", meta->host);
	declare_text(out, "boot_id", meta->boot_id);
	declare_text(out, "kernel_release", meta->kernel);
	declare_text(out, "etap_losses", LOSSES(&losses));
	out_printf(out,
		   "};\n\nclock {\n\tname = monotonic;\n\tfreq = 1000000000;\n"
		   "\toffset_s = %" PRId64 ";\n\toffset = %" PRId64 ";\n\tabsolute = true;\n};\n\n",
		   offset / second - (offset % second < 0), rest);
}

static void write_metadata(struct ctf *ctf)
{
	struct out out;

	out_memory(&out);
	out_str(&out, CTF_SIGNATURE);
	out_str(&out, types);
	declare_origin(&out, ctf->trace);
	out_str(&out, stream);
	for (size_t index = 0; index < ctf->nr_used; index++)
		if (ctf->used[index])
			ctf_declare_event(&out, trace_event_at(ctf->trace, index));
	ctf_append(ctf, "metadata", out.data, out_size(&out));
	out_close(&out);
}

static void *start(struct export_job *job)
{
	struct ctf *ctf = xcalloc(1, sizeof(*ctf));

	ctf->job = job;
	ctf->trace = job->trace;
	out_memory(&ctf->late_events);
	return ctf;
}

/* A switch to a thread, and a waking of it, are that thread's too. */
static bool wanted(struct ctf *ctf, const struct trace_record *record)
{
	struct scope *scope = &ctf->job->scope;

	if (scope_has(scope, record))
		return true;
	return (record->id == ETAP_EV_SCHED_SWITCH || record->id == ETAP_EV_SCHED_WAKING) &&
	       scope_has_time(scope, record->time) &&
	       scope_has_task(scope, trace_task(ctf->trace, *(const uint32_t *)record->data,
						record->time));
}

static void add(void *state, const struct trace_record *record)
{
	struct ctf *ctf = state;

	if (!wanted(ctf, record))
		return;
	GROW(ctf->used, ctf->nr_used, record->event->index + 1);
	ctf->used[record->event->index] = true;
	ctf_write_event(ctf, record);
	if (record->id == ETAP_EV_LOST)
		ctf_discard(ctf, record);
}

static void finish(void *state)
{
	struct ctf *ctf = state;

	ctf_close_streams(ctf);
	write_metadata(ctf);
	free(ctf->used);
	free(ctf);
}

/* Another tracer's folder has a file named metadata too, so that one must prove itself. */
static bool owns_entry(int folder, const char *name)
{
	char head[sizeof(CTF_SIGNATURE) - 1];
	int fd = openat(folder, "metadata", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool ours = fd >= 0 && read(fd, head, sizeof(head)) == sizeof(head) &&
		    !memcmp(head, CTF_SIGNATURE, sizeof(head));
	const char *number = strchr(name, '_');

	if (fd >= 0)
		close(fd);
	if (!strncmp(name, "cpu_", 4) || !strncmp(name, "late_", 5))
		return ours && !number[1 + strspn(number + 1, "0123456789")];
	return ours && !strcmp(name, "metadata");
}

const struct export_format export_ctf = {
	.name = "ctf",
	.suffixes = ".ctf",
	.owns_entry = owns_entry,
	.start = start,
	.record = add,
	.finish = finish,
};
