// SPDX-License-Identifier: MIT
/* Writes a profile as pprof's profile.proto, gzipped. */
#define ZLIB_CONST
#include <zlib.h>

#include "util/alloc.h"
#include "util/losses.h"
#include "util/proto.h"
#include "export/flame.h"

enum {
	SAMPLE_TYPE = 1,
	SAMPLE,
	MAPPING,
	LOCATION,
	FUNCTION,
	STRING,
	TIME = 9,
	DURATION_NS,
	PERIOD_TYPE,
	PERIOD,
	COMMENT
};

/* Our words follow the profile's own strings in the table. */
enum word {
	SAMPLES,
	COUNTED,
	CPU,
	NANOSECONDS,
	PROCESS,
	PID,
	LABEL,
	LABEL_UID,
	STACK,
	CUT,
	LOST
};

static const char *const words[] = { "samples", "count", "cpu",	      "nanoseconds", "process",
				     "pid",	"label", "label_uid", "stack",	     "cut short" };

struct pprof {
	const struct profile *profile;
	struct out *out, body;
	z_stream gzip;
	struct intern locations; /* a real frame and those inlined into it, outermost first */
	struct intern functions; /* name and file */
};

static uint64_t word(const struct pprof *pprof, enum word which)
{
	return pprof->profile->strings.count + 1ULL + which;
}

static void compress_body(struct pprof *pprof, int flush)
{
	if (flush == Z_NO_FLUSH && out_size(&pprof->body) < 65536)
		return;
	pprof->gzip.next_in = (const Bytef *)pprof->body.data;
	pprof->gzip.avail_in = (uInt)out_size(&pprof->body);
	do {
		pprof->gzip.next_out = (Bytef *)out_room(pprof->out, 4096);
		pprof->gzip.avail_out = 4096;
		deflate(&pprof->gzip, flush);
		pprof->out->pos = (char *)pprof->gzip.next_out;
	} while (!pprof->gzip.avail_out);
	out_reset(&pprof->body);
}

/* Value types, labels and lines are all messages of field 1 and one more. */
static void put_pair(struct out *body, uint32_t field, uint64_t first, uint32_t second_field,
		     uint64_t second)
{
	size_t mark = proto_begin(body, field);

	proto_uint(body, 1, first);
	proto_uint(body, second_field, second);
	proto_end(body, mark);
}

static void put_sample(struct pprof *pprof, uint32_t id)
{
	const struct profile *profile = pprof->profile;
	const struct profile_stack *stack = profile_stack(profile, id);
	struct out *body = &pprof->body;
	size_t sample = proto_begin(body, SAMPLE), list = proto_begin(body, 1);

	for (uint32_t end = stack->depth, at = end; at--;) {
		if (at && profile_frame(profile, stack->frames[at])->flags & PROFILE_FRAME_INLINED)
			continue;
		proto_varint(body, profile_intern(&pprof->locations, &stack->frames[at],
						  (end - at) * sizeof(uint32_t)));
		end = at;
	}
	proto_end(body, list);
	list = proto_begin(body, 2);
	proto_varint(body, profile_count(profile, id));
	proto_varint(body, profile_count(profile, id) * (1000000000 / stack->hz));
	proto_end(body, list);
	if (stack->process)
		put_pair(body, 3, word(pprof, PROCESS), 2, stack->process);
	if (stack->pid)
		put_pair(body, 3, word(pprof, PID), 3, stack->pid);
	if (stack->label)
		put_pair(body, 3, word(pprof, LABEL), 2, stack->label);
	if (stack->label_uid)
		put_pair(body, 3, word(pprof, LABEL_UID), 3, stack->label_uid);
	if (stack->flags & PROFILE_STACK_CUT)
		put_pair(body, 3, word(pprof, STACK), 2, word(pprof, CUT));
	proto_end(body, sample);
}

static void put_location(struct pprof *pprof, uint32_t id)
{
	const uint32_t *frames = intern_key(&pprof->locations, id);
	struct out *body = &pprof->body;
	size_t mark = proto_begin(body, LOCATION);

	proto_uint(body, 1, id);
	proto_uint(body, 2, profile_frame(pprof->profile, frames[0])->image);
	for (size_t i = intern_size(&pprof->locations, id) / sizeof(*frames); i--;) {
		const struct profile_frame *frame = profile_frame(pprof->profile, frames[i]);
		uint32_t function[] = { frame->function, frame->file };

		put_pair(body, 4, profile_intern(&pprof->functions, function, sizeof(function)), 2,
			 frame->line);
	}
	proto_end(body, mark);
}

static void put_function(struct pprof *pprof, uint32_t id)
{
	const uint32_t *function = intern_key(&pprof->functions, id);
	size_t mark = proto_begin(&pprof->body, FUNCTION);

	proto_uint(&pprof->body, 1, id);
	proto_uint(&pprof->body, 2, function[0]);
	proto_uint(&pprof->body, 4, function[1]);
	proto_end(&pprof->body, mark);
}

static void put_mapping(struct pprof *pprof, uint32_t id)
{
	const struct profile_image *image = profile_image(pprof->profile, id);
	size_t mark = proto_begin(&pprof->body, MAPPING);

	proto_uint(&pprof->body, 1, id);
	proto_uint(&pprof->body, 5, image->path);
	proto_uint(&pprof->body, 6, image->build_id);
	/* It has functions, files, lines and inlined calls: pprof need not look for the binary. */
	for (uint32_t field = 7; field <= 10; field++)
		proto_uint(&pprof->body, field, 1);
	proto_end(&pprof->body, mark);
}

static void put_string(struct pprof *pprof, uint32_t id)
{
	proto_text(&pprof->body, STRING, profile_string(pprof->profile, id));
}

static void put_each(struct pprof *pprof, const struct intern *table,
		     void (*put)(struct pprof *pprof, uint32_t id))
{
	for (uint32_t id = 1; id <= table->count; id++) {
		put(pprof, id);
		compress_body(pprof, Z_NO_FLUSH);
	}
}

void pprof_write(struct out *out, const struct profile *profile)
{
	struct pprof pprof = { .profile = profile, .out = out };
	struct trace_losses losses = profile->other_losses;
	struct out *body = &pprof.body;
	size_t mark;

	if (deflateInit2(&pprof.gzip, 6, Z_DEFLATED, 15 + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	out_memory(body);
	put_pair(body, SAMPLE_TYPE, word(&pprof, SAMPLES), 2, word(&pprof, COUNTED));
	put_pair(body, SAMPLE_TYPE, word(&pprof, CPU), 2, word(&pprof, NANOSECONDS));
	put_each(&pprof, &profile->stacks, put_sample);
	put_each(&pprof, &profile->images, put_mapping);
	put_each(&pprof, &pprof.locations, put_location);
	put_each(&pprof, &pprof.functions, put_function);
	put_string(&pprof, 0);
	put_each(&pprof, &profile->strings, put_string);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		proto_text(body, STRING, words[i]);
	mark = proto_begin(body, STRING);
	losses.count[LOSS_SAMPLES] = profile->lost;
	out_str(body, LOSSES(&losses));
	proto_end(body, mark);
	if (trace_losses_any(&losses))
		proto_uint(body, COMMENT, word(&pprof, LOST));
	proto_uint(body, TIME, (uint64_t)profile->start);
	proto_uint(body, DURATION_NS, (uint64_t)profile->end - (uint64_t)profile->start);
	put_pair(body, PERIOD_TYPE, word(&pprof, CPU), 2, word(&pprof, NANOSECONDS));
	if (profile->stacks.count)
		proto_uint(body, PERIOD, 1000000000 / profile_stack(profile, 1)->hz);
	compress_body(&pprof, Z_FINISH);
	deflateEnd(&pprof.gzip);
	out_close(body);
	intern_free(&pprof.locations);
	intern_free(&pprof.functions);
}
