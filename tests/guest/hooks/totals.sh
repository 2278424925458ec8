#!/bin/bash
# SPDX-License-Identifier: MIT
# Totals equal the same run's records, stay exact in a flood, and say when their table is full.
# tags: nomodule nodebug
load-etap
insmod "$KMODS/hookload.ko"
trap 'rmmod hookload' EXIT

# The tool's own last steps use caches that no round of reading has named.
etap stat -O --top 1000 -e mem.pool_alloc -d 500ms >pools
has pools 'pool_alloc +[a-z]'
lacks pools '\?\?\?'
etap stat -O --top 1000 -e mem.pool_alloc -- sh -c 'echo flood 1 >/proc/hookload' >pools
has pools 'pool_alloc +hookload_pool'

totals-reset 5000000
etap resize 16M
etap clear
etap enable -q --mode both lock.waited lock.held lock.spun futex.waited syscall.flock mem.malloc stack.memory
echo convoy 3 >/proc/hookload
echo objects 4 >/proc/hookload
waits calls >/dev/null
taskset 1 sh -c 'echo spin 10000 >/proc/hookload' &
taskset 2 sh -c 'echo spin 10000 >/proc/hookload'
wait
# A tool that counts beside a lasting wish sees its own time only, and takes nothing away.
etap stat --json -e syscall.flock -- sh -c 'waits calls >/dev/null' >"$OUT/beside.json"
etap disable -q --all
etap stat --totals --objects --json >"$OUT/totals.json"
etap record -q --snapshot -o "$OUT/trace.etap"
etap stat --totals --histogram -e lock.waited >table
has table 'from +45\.0 ms'

totals-reset 0
etap stat --totals --json >zeroed 2>/dev/null
equal "$(wc -l <zeroed)" 0 "the rows after ETAP_RESET"

flood=$(scale 20000 1000000)
echo "flood $flood" >"$OUT/counts"
etap resize 128K
etap clear
etap enable -q --mode both lock.held mem.pool_alloc
echo "flood $flood" >/proc/hookload &
echo "flood $flood" >/proc/hookload
wait
etap disable -q --all
etap stat --totals --objects --json >"$OUT/flood.json"
etapdump --json >"$OUT/flood-records.json"

# The table starts with about 8,000 rows, and grows while the workload pauses.
totals-reset 0
etap stat -O --top 100000 --json -e lock.held -- sh -c 'echo many 12000 >/proc/hookload' >"$OUT/grown.json"

rmmod hookload etap
load-etap totals_rows=64
insmod "$KMODS/hookload.ko"
etap stat -O --json -e lock.held -- sh -c 'echo many 500 >/proc/hookload' >"$OUT/full.json" 2>stderr
has stderr 'table of 64 rows is full: .* hits are counted as \(others\).*totals_rows'
