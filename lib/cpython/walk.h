/* SPDX-License-Identifier: MIT */
/*
 * Finds a thread's Python frames in CPython's memory. The kernel's BPF program, the tools and
 * libetap-preload all compile this, and each defines cpython_read() for its way to that memory.
 * Both walks go in single steps, since BPF allows long loops only through bpf_loop().
 */
#ifndef ETAP_CPYTHON_WALK_H
#define ETAP_CPYTHON_WALK_H

#include "cpython/frames.h"

#define CPYTHON_MAX_THREADS 8192
#define CPYTHON_HEAD_WORDS 10 /* no frame is smaller, and all that is needed of one lies in these */
#define CPYTHON_FIRST_ENTRY_OWNER 3 /* FRAME_OWNED_BY_CSTACK, and from 3.14 _BY_INTERPRETER */
#define CPYTHON_REFERENCE_TAGS \
	3ULL /* from 3.14, in the low bits of a frame's pointer to its code */
#define CPYTHON_INLINE static inline __attribute__((always_inline))

static bool cpython_read(void *memory, __u64 address, void *out, __u32 size);

/* 0 if it cannot be read. */
CPYTHON_INLINE __u64 cpython_word(void *memory, __u64 address)
{
	__u64 word;

	return cpython_read(memory, address, &word, sizeof(word)) ? word : 0;
}

struct cpython_walk {
	const struct cpython_layout *layout;
	void *memory;
	__u64 frame; /* the next one, or 0 */
	__u64 cframe; /* 3.11: the _PyCFrame that @frame belongs to */
};

/* @thread is a PyThreadState. False if it runs no Python code. */
CPYTHON_INLINE bool cpython_walk_start(struct cpython_walk *walk, __u64 thread)
{
	walk->frame = walk->cframe = cpython_word(walk->memory, thread + walk->layout->current);
	if (walk->layout->minor <= 12 && walk->cframe)
		walk->frame = cpython_word(walk->memory, walk->cframe + walk->layout->cframe_frame);
	return walk->frame;
}

/* A freed object starts with a null or a pointer, where a living one counts its references. */
CPYTHON_INLINE bool cpython_is_alive(const struct cpython_layout *layout, void *memory,
				     __u64 object)
{
	const __u64 word = cpython_word(memory, object);

	return layout->free_threaded || ((__u32)word && !(word >> 32 & 0xffff));
}

/* Sums up a code object's texts, to tell it from a later one at its address. 0 if it has gone. */
CPYTHON_INLINE __u64 cpython_fingerprint(const struct cpython_layout *layout, void *memory,
					 __u64 code)
{
	struct cpython_code_texts texts;

	if (!cpython_is_alive(layout, memory, code) ||
	    !cpython_read(memory, code + layout->code_texts, &texts, sizeof(texts)))
		return 0;
	/* A string's hash follows its length. */
	return texts.file + 31 * texts.qualified_name + 961 * texts.lines +
	       cpython_word(memory, texts.name + layout->string_length + sizeof(__u64));
}

/* The bytes of a frame's head from @offset to the end of their word. */
CPYTHON_INLINE __u64 cpython_member(const __u64 head[CPYTHON_HEAD_WORDS], __u16 offset)
{
	__u64 word = offset / sizeof(*head);

	/* The verifier must see the test on the very register that is then the index. */
	__asm__ volatile("" : "+r"(word));
	return word < CPYTHON_HEAD_WORDS ? head[word] >> offset % sizeof(*head) * 8 : 0;
}

/* As cpython_walk_step(), without the fingerprint. */
CPYTHON_INLINE bool cpython_walk_links(struct cpython_walk *walk, struct cpython_frame *out)
{
	const struct cpython_layout *layout = walk->layout;
	__u64 head[CPYTHON_HEAD_WORDS];
	__u8 owner;

	if (!walk->frame || !cpython_read(walk->memory, walk->frame, head, sizeof(head)))
		return false;
	owner = (__u8)cpython_member(head, layout->frame_owner);
	*out = (struct cpython_frame){
		.code = cpython_member(head, layout->frame_code) & ~CPYTHON_REFERENCE_TAGS,
		.instruction = cpython_member(head, layout->frame_instruction),
	};
	if (layout->minor == 11 && owner) {
		out->entry = walk->cframe;
		walk->cframe = cpython_word(walk->memory, walk->cframe + layout->cframe_previous);
	} else if (owner >= CPYTHON_FIRST_ENTRY_OWNER) {
		*out = (struct cpython_frame){ .entry = walk->frame };
	}
	walk->frame = cpython_member(head, layout->frame_previous);
	return true;
}

/* Takes the next frame outwards. False at the end, and then @walk->frame is 0 unless a read failed. */
CPYTHON_INLINE bool cpython_walk_step(struct cpython_walk *walk, struct cpython_frame *out)
{
	if (!cpython_walk_links(walk, out))
		return false;
	if (out->code)
		out->fingerprint = cpython_fingerprint(walk->layout, walk->memory, out->code);
	return true;
}

/*
 * Finds the PyThreadState of the thread whose stack pointer is @sp. The state holds pthread_self(),
 * which glibc and musl both put just above a thread's stack; the first thread's stack is above them
 * all. That holds in containers and after fork(), where CPython's copy of the thread's id does not.
 * A thread that has no state gets a neighbour's, whose entries are then not on its stack.
 */
struct cpython_search {
	struct cpython_walk walk;
	__u64 sp;
	__u64 interpreter, thread; /* the next ones to look at */
	__u64 nearest, nearest_id, oldest;
};

CPYTHON_INLINE void cpython_search_start(struct cpython_search *search, __u64 runtime)
{
	search->interpreter =
		cpython_word(search->walk.memory, runtime + search->walk.layout->interpreters);
}

/* False at the end. */
CPYTHON_INLINE bool cpython_search_step(struct cpython_search *search)
{
	const struct cpython_layout *layout = search->walk.layout;
	const __u64 thread = search->thread, interpreter = search->interpreter;
	void *memory = search->walk.memory;
	bool is_nearer;
	__u64 id;

	if (!thread) {
		if (!interpreter)
			return false;
		search->thread = cpython_word(memory, interpreter + layout->threads);
		search->interpreter = cpython_word(memory, interpreter + layout->next_interpreter);
		return true;
	}
	id = cpython_word(memory, thread + layout->thread_id);
	is_nearer = id > search->sp && (!search->nearest || id < search->nearest_id);
	if (is_nearer && cpython_walk_start(&search->walk, thread)) {
		search->nearest = thread;
		search->nearest_id = id;
	}
	search->oldest = thread;
	search->thread = cpython_word(memory, thread + layout->next_thread);
	return true;
}

/* 0 if there is no thread at all. */
CPYTHON_INLINE __u64 cpython_search_result(const struct cpython_search *search)
{
	return search->nearest ?: search->oldest;
}

#endif
