#!/bin/bash
# SPDX-License-Identifier: MIT
# The demo shows probes beside switches, and ends with the right answer.
# tags: alsonewest nodebug noarm64
"$ROOT/demo/tour" "$BUILD" >"$OUT/tour" 2>&1
has "$OUT/tour" 'clerk-[123].* user\.sql .*INSERT INTO orders'
has "$OUT/tour" ' sched\.switch +next='
has "$OUT/tour" '% waiting for postgres \([0-9]+\), which slept in pg_sleep for batch-job'
has "$OUT/tour" '^waited in  WaitLatch < ProcSleep < XactLockTableWait < heap_update$'
etapdump -q -e user.sql "$BUILD/demo/shop.etap" >statements
equal "$(grep -c INSERT statements)" 60 'the number of statements'
