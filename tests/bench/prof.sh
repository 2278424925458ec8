#!/bin/bash
# SPDX-License-Identifier: MIT
# What etapd costs a busy CPU, beside perf record. The program is Debian's python3.
# tags: icount nomodule
# timeout: 300
cat >work.py <<'PYTHON'
import json, sys, time
data = [{"id": i, "tags": [str(i), [i / 3]]} for i in range(300)]
def work(rounds):
    for _ in range(rounds):
        sorted(json.loads(json.dumps(data)), key=repr)
for _ in sys.stdin:
    start = time.monotonic_ns()
    work(300)
    print(time.monotonic_ns() - start, flush=True)
PYTHON
coproc PYTHONHASHSEED=0 python3 work.py

# The one CPU also runs the profiler, so the program's elapsed time includes all of that one's work.
measure() {
	echo >&"${COPROC[1]}"
	read -r took <&"${COPROC[0]}"
}

# slowdown [SAVE]: in percent; a save comes every 300 s.
slowdown() {
	awk -v a="$took" -v b="$plain" -v save="${1:-0}" 'BEGIN { printf "%.2f", 100 * (a / b - 1 + save / 300e9) }'
}

# Sets ours. The save is the first of its epoch, the dearest: it reads the C library's debug data.
with_etapd() {
	local start
	etapd --db db "$@"
	measure
	measure
	start=$(date +%s%N)
	etapctl flush
	ours=$(slowdown $(($(date +%s%N) - start)))
	etapctl quit
}

# Sets theirs, which leaves out perf report: that does perf's unwinding and naming.
with_perf() {
	mkfifo control answer
	perf record -q -a -B -N --no-bpf-event -e cpu-clock -o perf.data --control fifo:control,answer "$@" &
	echo ping >control
	read -r <answer
	measure
	theirs=$(slowdown)
	echo stop >control
	wait $! || true
	rm control answer perf.data
}

measure
measure
plain=$took
with_etapd
with_perf -F 99 --call-graph dwarf,32768
row "profiling at 99 Hz with stacks" % "$ours" "perf record, unwinding left out" "$theirs" '<=1'
with_etapd --rate 5200 --no-stacks
with_perf -F 5200
row "profiling at 5,200 Hz without stacks" % "$ours" "perf record" "$theirs" '<=3'
