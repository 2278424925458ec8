/* SPDX-License-Identifier: MIT */
/* Profile samples as records of a trace: their layout, and how to read them as named stacks. */
#ifndef ETAP_PROFILE_RECORDS_H
#define ETAP_PROFILE_RECORDS_H

#include "profile/unnamed.h"
#include "trace/trace.h"

#define SAMPLE_EVENT "prof.sample"
#define SAMPLE_NAME_FRAME 280 /* the kind of name that holds a struct sample_frame */

struct sample_payload {
	struct etap_slice function; /* the innermost one that was not inlined */
	struct etap_slice stack; /* keys of frames, outermost first */
	uint32_t hz;
	uint16_t flags; /* PROFILE_STACK_* */
	uint16_t lost; /* samples lost since the one before; 0 but in the first release */
};

/* Its texts each end in a zero byte: function, source file, image, build id. More may follow. */
struct sample_frame {
	uint32_t line;
	uint16_t flags, image_flags;
	char texts[];
};

/*
 * Zero it and set @profile, which gets the frames. It serves one trace. A frame that was recorded
 * as a bare offset gets its name, if a debug file for it can be found by now.
 */
struct sample_reader {
	struct profile *profile;
	struct intern frames;
	struct offset_namer namer;
};

bool sample_is(const struct trace_record *record);
/* Gives the stack of a sample; false for any other record. The stack is not added. */
bool sample_read(struct sample_reader *reader, struct trace *trace,
		 const struct trace_record *record, struct profile_stack *stack);
/* Adds the record to the profile if it is a sample. */
void sample_add(struct sample_reader *reader, struct trace *trace,
		const struct trace_record *record);
/*
 * The name of the function that was running; empty for any other record. With no @reader it is the
 * name as it was recorded.
 */
struct trace_bytes sample_function(struct sample_reader *reader, struct trace *trace,
				   const struct trace_record *record);
/* The profile's number for the frame that the name of this @kind and @key holds. */
uint32_t sample_reader_frame(struct sample_reader *reader, struct trace *trace, unsigned int kind,
			     uint64_t key, uint64_t time);
void sample_reader_free(struct sample_reader *reader);

/* ---- Writing ---- */

extern const struct trace_event sample_event;

struct out;
/* Each leaves in @out, an out_memory(), the data of a name or the payload of a record. */
void sample_encode_frame(struct out *out, const struct profile *profile, uint32_t frame);
void sample_encode(struct out *out, const struct profile *profile,
		   const struct profile_stack *stack);

struct source;
/* The two steps of `etap record --sample HZ`. Each returns the exit status, after a message. */
int sample_option_prepare(struct source *source, const char *value);
int sample_option_start(struct source *source, const char *value);

#endif
