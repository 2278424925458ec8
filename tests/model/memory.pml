/* SPDX-License-Identifier: MIT */
/*
 * Weakly ordered memory between one writing CPU and one reading CPU. Define CELLS, and HISTORY:
 * one more than the stores that any cell takes.
 *
 * Each cell keeps all values ever stored in it. A store need not reach memory before later stores
 * to other cells, and a load may be served before earlier loads of other cells. So a load gives
 * any value from the oldest that the reader may still see to the newest that was stored.
 *
 * Each barrier has a number, and -DWITHOUT=NUMBER takes it out.
 */
#ifndef WITHOUT
#define WITHOUT 0
#endif

byte values[CELLS * HISTORY];
byte stored[CELLS];  /* the writer's newest value */
byte reached[CELLS]; /* the newest that is known to have reached memory */
byte oldest[CELLS];  /* the oldest that the reader may still see */
byte each;

/* What the writer itself sees. */
#define own(cell) values[(cell) * HISTORY + stored[cell]]

inline store(cell, value)
{
	d_step {
		assert(stored[cell] + 1 < HISTORY);
		values[(cell) * HISTORY + stored[cell] + 1] = value;
		stored[cell]++
	}
}

inline load(into, cell)
{
	atomic {
		do
		:: oldest[cell] < stored[cell] -> oldest[cell]++
		:: break
		od;
		into = values[(cell) * HISTORY + oldest[cell]];
		reached[cell] = (oldest[cell] > reached[cell] -> oldest[cell] : reached[cell])
	}
}

/* smp_wmb(), or the release half of the store that follows. */
inline write_barrier(number)
{
	atomic {
		for (each : 0 .. CELLS - 1) {
			reached[each] = (number == WITHOUT -> reached[each] : stored[each])
		}
		each = 0
	}
}

/* smp_rmb(), or the acquire half of the load before it. */
inline read_barrier(number)
{
	atomic {
		for (each : 0 .. CELLS - 1) {
			oldest[each] = (number == WITHOUT -> oldest[each] : reached[each])
		}
		each = 0
	}
}
