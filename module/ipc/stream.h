/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One direction of a pipe or TCP connection: which message each unread byte belongs to. */
#ifndef ETAP_IPC_STREAM_H
#define ETAP_IPC_STREAM_H

#include "note.h"

struct etap_mark {
	struct etap_note note;
	u32 start;
	u32 end;
};

struct etap_mark_chunk;

/* Positions wrap, as TCP's do. Bytes that no mark covers have an unknown sender. */
struct etap_stream {
	struct etap_mark first; /* the oldest; its id is 0 if there is none */
	struct etap_mark_chunk *head, *tail; /* the later ones */
	struct etap_mark_chunk *spare; /* so that a steady flow never touches the pool */
	u32 chunks;
	u16 head_at, tail_at;
};

static inline bool etap_before(u32 one, u32 other)
{
	return (s32)(one - other) < 0;
}

/* All under the channel's lock. A mark for which there is no room is counted as forgotten. */
void etap_stream_append(struct etap_stream *stream, const struct etap_note *note, u32 start,
			u32 end);
u32 etap_stream_take_any(struct etap_stream *stream, u32 start, u32 end, struct etap_note *note);

static __always_inline void etap_stream_put(struct etap_stream *stream,
					    const struct etap_note *note, u32 start, u32 end)
{
	if (stream->first.note.id)
		etap_stream_append(stream, note, start, end);
	else
		stream->first = (struct etap_mark){ *note, start, end };
}

/* Takes the bytes from start that have one sender, at most up to end. Returns how many. */
static __always_inline u32 etap_stream_take(struct etap_stream *stream, u32 start, u32 end,
					    struct etap_note *note)
{
	struct etap_mark *mark = &stream->first;

	if (stream->head || !mark->note.id || mark->start != start || mark->end != end)
		return etap_stream_take_any(stream, start, end, note);
	*note = mark->note;
	mark->note.id = 0;
	return end - start;
}

/* Drops the marks that end at or before position. */
void etap_stream_skip(struct etap_stream *stream, u32 position);
void etap_stream_shrink(struct etap_stream *stream);
void etap_stream_clear(struct etap_stream *stream);

int etap_streams_start(void);
void etap_streams_stop(void);
void etap_streams_memory(u64 *used, u64 *limit);
void etap_streams_init(void);

#endif
