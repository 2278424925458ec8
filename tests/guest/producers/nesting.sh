#!/bin/bash
# SPDX-License-Identifier: MIT
# Interrupts and preemption come in the middle of BPF's records, and none is spoilt or misplaced.
# tags: bpf full
calls=$(scale 40000 150000)
echo "$calls" >"$OUT/calls"
cat >work <<END
perl -e 'select undef, undef, undef, 0.00005 while 1' &
for cpu in 0 1; do
	taskset -c \$cpu perl -e 'getpriority 3, \$_ for 1 .. $calls' &
	callers+=(\$!)
done
wait "\${callers[@]}"
kill %1
END
etap record -q --buffer-size 32M -e syscall.getpriority,timer.timeout,timer.done -o "$OUT/nested.etap" -- bash work
