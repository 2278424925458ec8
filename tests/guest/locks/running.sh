#!/bin/bash
# SPDX-License-Identifier: MIT
# Waits that began before the capture are seen: a deadlock with its holders, one with none, and one that ends.
# tags: nodebug noarm64 bpftoo
# waiting COUNT PID: whether so many of its threads wait for a mutex
waiting() {
	[ "$(cat /proc/"$2"/task/*/syscall | grep -c '^202 [^ ]* 0x80 0x2 ')" = "$1" ]
}

odd_locks deadlock &
dead=$!
odd_locks stick &
stuck=$!
coproc exec odd_locks hold
wait_for waiting 2 $dead
wait_for grep -q '^202 ' /proc/$stuck/syscall
wait_for waiting 1 "$COPROC_PID"

etap locks -p "$dead,$stuck,$COPROC_PID" -o "$OUT/running.etap" >"$OUT/report" 2>stderr &
wait_for grep -q watching stderr
echo >&"${COPROC[1]}"
read -r <&"${COPROC[0]}"
# A process counts as stuck only once a second scan has found that none of its threads ran.
wait_for prints 'futex\.stuck' etapdump -q -p $stuck "$OUT/running.etap" 2>/dev/null
kill -INT $!
wait $!
has "$OUT/report" "^STUCK: every thread of odd_locks \($stuck\)"
echo $dead >"$OUT/dead"
