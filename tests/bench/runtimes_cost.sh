#!/bin/bash
# SPDX-License-Identifier: MIT
# What etapd at 99 Hz costs a busy Python, with its frames.
# tags: icount nomodule
# timeout: 600
coproc PYTHONHASHSEED=0 /usr/bin/python3 "$ROOT/tests/runtimes/hot.py"

# The one CPU also runs the profiler, so the program's elapsed time includes all of that one's work.
measure() {
	echo "$1" >&"${COPROC[1]}"
	read -r took <&"${COPROC[0]}"
}

measure 5
measure 150
plain=$took
etapd --db db
measure 40
measure 150
start=$(date +%s%N)
etapctl flush
save=$(($(date +%s%N) - start))
etapctl quit
etap prof --db db --process python3 --json >rows
has rows '"symbol":"fib","image":"\[python\]"'

# A save comes every 300 s. This one is the first of its epoch, the dearest.
row "etapd at 99 Hz on Python" % \
	"$(awk -v a="$took" -v b="$plain" -v save="$save" 'BEGIN { printf "%.2f", 100 * (a / b - 1 + save / 300e9) }')" "" "" '<=1'
