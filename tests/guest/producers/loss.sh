#!/bin/bash
# SPDX-License-Identifier: MIT
# With BPF, read + lost is the number of calls that a program made, whether new or old records go.
# tags: bpf
calls=$(scale 6000 1000000)
echo "$calls" >"$OUT/calls"

record() {
	etap record --background -q -e syscall.getpriority --buffer-size 128K -o "$OUT/$1.etap" "${@:2}" 2>/dev/null
}
recorders=("$(record first)" "$(record last --overwrite)")
kill -STOP "${recorders[@]}"
for cpu in 0 1; do
	# shellcheck disable=SC2016
	taskset -c $cpu perl -e 'getpriority 3, $_ for 1 .. $ARGV[0]' "$calls" &
done
wait
kill "${recorders[@]}"
kill -CONT "${recorders[@]}"
for name in first last; do
	wait_for flock -n "$OUT/$name.etap" true
done
