/* SPDX-License-Identifier: MIT */
/*
 * A monitored buffer: its CPU writes, drops, wraps around and moves to a new generation, while a
 * reader on another CPU follows. What the reader keeps must be whole, in order and never repeated,
 * each loss must be counted where it happened, and read + lost = emitted. System calls are given
 * no credit as barriers.
 *
 * barrier 1: module/ring.c smp_wmb()
 * barrier 2: module/ring.c smp_store_release(&ring->head, seq)
 * barrier 3: module/ring.h smp_store_release(&write->block->state, write->state)
 * barrier 4: module/ring.c smp_store_release(&old->retired, 1)
 * barrier 5: lib/etap/reader.c if (ring && !__atomic_load_n(&ring->retired, __ATOMIC_ACQUIRE))
 * barrier 6: lib/etap/reader.c end->seq = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE)
 * barrier 7: lib/etap/reader.h __atomic_thread_fence(__ATOMIC_ACQUIRE)
 *
 * This reader goes no further than an end that find_end() has checked, so those above already give
 * the order that these give. The model leaves them out, and so shows that nothing rests on them.
 *
 * spare: module/ring.c smp_store_release(&block->seq, seq)
 * spare: lib/etap/reader.c __atomic_load_n(&ring->dropped, __ATOMIC_ACQUIRE)
 * spare: lib/etap/reader.c __atomic_load_n(&block->state, __ATOMIC_ACQUIRE)
 * spare: lib/etap/reader.c return !__atomic_load_n(&ring->retired, __ATOMIC_ACQUIRE)
 * spare: lib/etap/loan.c uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE)
 * spare: lib/etap/loan.c ring; head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE)
 * spare: lib/etap/loan.c __atomic_load_n(&block->seq, __ATOMIC_ACQUIRE)
 * spare: lib/etap/loan.c __atomic_load_n(&block->state, __ATOMIC_ACQUIRE)
 */
#define BLOCKS 2
#define ROOM 2
#define RECORDS 6 /* the last goes to generation 1, which uses one block */
#define DROPS 1
#define REFRESHES 2

#define FIRST(generation) (1 + 3 * (generation))
#define HEAD(generation) (generation)
#define DROPPED(generation) (2 + (generation))
#define RETIRED 4
#define BLOCK(generation, seq) (5 + 6 * ((generation) * BLOCKS + (seq) % BLOCKS))
#define SEQ 0
#define STATE 1
#define WRITTEN_BEFORE 2
#define DROPPED_BEFORE 3
#define DATA 4
#define CELLS (5 + 6 * (BLOCKS + 1))
#define HISTORY 6
#include "memory.pml"

#define max(a, b) ((a) > (b) -> (a) : (b))

bool started, ended;

inline start_block(seq)
{
	block = BLOCK(generation, seq);
	store(block + SEQ, 0);
	write_barrier(1);
	store(block + WRITTEN_BEFORE, n - 1);
	store(block + DROPPED_BEFORE, own(DROPPED(generation)));
	store(block + STATE, 0);
	store(block + SEQ, seq);
	write_barrier(2);
	store(HEAD(generation), seq)
}

/* Record n holds the number n. */
active proctype writer()
{
	byte n = 1, generation, block;

	atomic { start_block(FIRST(0)); write_barrier(255); read_barrier(255); started = true }
	for (n : 1 .. RECORDS) {
		if
		:: n == RECORDS -> /* etap_ring_install() */
			generation = 1;
			store(DROPPED(1), own(DROPPED(0)));
			start_block(FIRST(1));
			write_barrier(4);
			store(RETIRED, 1)
		:: n < RECORDS && own(block + STATE) == ROOM ->
			if
			:: n == ROOM + 1 -> store(DROPPED(0), DROPS)
			:: else
			fi;
			start_block(own(HEAD(0)) + 1)
		:: else
		fi;
		store(block + DATA + own(block + STATE), n);
		write_barrier(3);
		store(block + STATE, own(block + STATE) + 1)
	}
	ended = true
}

inline block_is(seq)
{
	read_barrier(7);
	load(loaded, block + SEQ);
	atomic { same = loaded == seq; loaded = 0 }
}

inline refresh()
{
	load(newest, RETIRED);
	read_barrier(5);
	load(limit_dropped, DROPPED(newest));
	do
	:: load(limit_seq, HEAD(newest));
		read_barrier(6);
		assert(limit_seq >= FIRST(newest));
		block = BLOCK(newest, limit_seq);
		load(limit_events, block + STATE);
		load(limit_written, block + WRITTEN_BEFORE);
		limit_written = limit_written + limit_events;
		block_is(limit_seq);
		if
		:: same -> break
		:: else
		fi
	od
}

inline skip_to(seq)
{
	atomic { at_seq = seq; at_events = 0 }
}

inline catch_up()
{
	load(loaded, HEAD(current));
	if
	:: newest > current && at_seq > loaded -> current = newest; load(loaded, HEAD(current))
	:: else
	fi;
	if
	:: at_seq < FIRST(current) -> skip_to(FIRST(current))
	:: at_seq >= FIRST(current) && at_seq + BLOCKS <= loaded -> skip_to(loaded - BLOCKS + 1)
	:: else
	fi;
	loaded = 0
}

inline lend_block()
{
	block = BLOCK(current, at_seq);
	load(loaded, block + SEQ);
	if
	:: loaded == at_seq ->
		load(events, block + STATE);
		events = (at_seq == limit_seq -> limit_events : events);
		load(dropped, block + DROPPED_BEFORE);
		load(before, block + WRITTEN_BEFORE);
		block_is(at_seq);
		lent = same && at_events < events
	:: else -> lent = false
	fi
}

/* Decodes the loan, and keeps that only if etap_reader_return() finds the block unchanged. */
inline use_loan()
{
	torn = false;
	for (slot : at_events .. events - 1) {
		load(loaded, block + DATA + slot);
		atomic { torn = torn || loaded != before + slot + 1; loaded = 0 }
	}
	block_is(at_seq);
	atomic {
		if
		:: same ->
			assert(!torn && before + at_events >= at_written);
			dropped = max(dropped, at_dropped);
			lost = lost + before + at_events - at_written + dropped - at_dropped;
			read = read + events - at_events;
			at_written = before + events;
			at_dropped = dropped;
			at_events = events
		:: else
		fi
	}
}

active proctype reader()
{
	byte round, current, newest, block, loaded, slot, events, before, dropped, read, lost;
	byte at_seq = FIRST(0), at_events, at_written, at_dropped;
	byte limit_seq, limit_events, limit_written, limit_dropped;
	bool same, lent, torn;

	started;
	for (round : 0 .. REFRESHES) {
		/* The last round comes when all has been written and has reached the reader. */
		if
		:: round == REFRESHES -> ended; write_barrier(255); read_barrier(255)
		:: else
		fi;
		refresh();
		do
		:: atomic { block = 0; slot = 0; events = 0; before = 0; dropped = 0; same = 0; lent = 0; torn = 0 }
			catch_up();
			if
			:: at_seq > limit_seq -> break
			:: else -> lend_block()
			fi;
			if
			:: lent -> use_loan()
			:: !lent && at_seq == limit_seq -> break
			:: else -> skip_to(at_seq + 1)
			fi
		od;
		/* lend_loss(). Only block 1 is ever overwritten, so no later record may count as lost. */
		atomic {
			lost = lost + max(limit_written, at_written) - at_written +
			       max(limit_dropped, at_dropped) - at_dropped;
			at_written = max(limit_written, at_written);
			at_dropped = max(limit_dropped, at_dropped);
			assert(at_written - read <= ROOM)
		}
	}
	assert(read + lost == RECORDS + DROPS)
}
