#!/bin/bash
# SPDX-License-Identifier: MIT
# One known workload, seen at once by the records, a module's twelve hooks and twelve BPF programs.
# tags: core also6.1 alsodebug
insmod "$KMODS/hookload.ko"
trap 'rmmod hookload' EXIT
echo witness 1 >/proc/hookload
# With lockdep, 6.12's bpf_put_raw_tracepoint() warns of itself for any module's tracepoint.
programs=(etap hook --json "$BUILD/tests/bpf/witness.bpf.o" --)
[ "$KERNEL" != debug ] || programs=()
"${programs[@]}" etap record -q --buffer-size 16M -o "$OUT/trace.etap" \
	-e 'object,mem.*alloc,mem.*free,timer.timeout,sched.idle,sched.switch' -- \
	sh -c "exec hookwork $(scale 5 100 3) >'$OUT/truth'" >"$OUT/bpf.json"
cat /proc/hookload >"$OUT/module"
