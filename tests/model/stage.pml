/* SPDX-License-Identifier: MIT */
/*
 * A staging page: its owner probes, fills it and resets it, while another CPU flushes it.
 * Each record must reach the buffers once, whole and in order, and no batch may look corrupt.
 *
 * barrier 1: lib/etap/stage.h __atomic_store_n(&claim->stage->state, claim->end, __ATOMIC_RELEASE)
 * barrier 2: module/stage.c smp_load_acquire(&stage->page->state)
 * barrier 3: module/stage.c raw_spin_unlock_irq(&stage->lock)
 * barrier 4: module/stage.c raw_spin_lock_irq(&stage->lock)
 */
#define ROOM 2
#define RECORDS 5
#define FLUSHES 3

#define STATE 0
#define BUSY 16
#define DATA(slot) (1 + (slot))
#define CELLS (1 + ROOM)
#define HISTORY 14
#include "memory.pml"

/* The kernel's own, under the page's lock. */
bool locked;
byte taken, moved;

inline lock()
{
	atomic { !locked -> locked = true }
}

inline move(record)
{
	d_step { moved++; taken++; assert(record == moved) }
}

inline drain_by_owner()
{
	do
	:: taken < own(STATE) % BUSY -> record = own(DATA(taken)); move(record)
	:: else -> break
	od
}

active proctype owner()
{
	byte n, record;

	for (n : 1 .. RECORDS) {
		store(STATE, own(STATE) + BUSY);
		/* etap_stage_reset(): when the page is full, or sooner if the kernel marked it stale. */
		if
		:: own(STATE) % BUSY < ROOM
		:: own(STATE) % BUSY == ROOM || n == 2 ->
			lock();
			drain_by_owner();
			taken = 0;
			store(STATE, BUSY);
			write_barrier(3);
			locked = false
		fi;
		store(DATA(own(STATE) % BUSY), n);
		write_barrier(1);
		store(STATE, own(STATE) % BUSY + 1)
	}
	/* disown(), as the thread ends. */
	lock();
	drain_by_owner();
	assert(moved == RECORDS);
	write_barrier(3);
	locked = false
}

/* etap_stages_flush() and drain() */
active proctype flusher()
{
	byte n, state, record;

	for (n : 1 .. FLUSHES) {
		lock();
		read_barrier(4);
		load(state, STATE);
		read_barrier(2);
		assert(state % BUSY >= taken);
		do
		:: taken < state % BUSY -> load(record, DATA(taken)); move(record)
		:: else -> break
		od;
		locked = false
	}
}
