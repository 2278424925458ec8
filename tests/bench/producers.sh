#!/bin/bash
# SPDX-License-Identifier: MIT
# What the record of a context switch costs with BPF, beside the module's and bpftrace's.
# tags: icount
switches() { ping_pong yield 20000; }
plain=$(switches)
added() { awk "BEGIN { printf \"%.0f\", ($1 - $plain) / 2 }"; }

# The readers are stopped, so only the kernel's side counts.
with_etap() {
	local pid
	pid=$(etap record -q --background --overwrite --producer "$1" -e sched.switch -o "$1.etap" 2>/dev/null)
	kill -STOP "$pid"
	added "$(switches)"
	kill -CONT "$pid"
	kill "$pid"
	wait_for test ! -e "/proc/$pid/fd/0"
}
module=$(with_etap module)

# Its buffer has room for every record, as one that is dropped costs less.
BPFTRACE_PERF_RB_PAGES=16384 bpftrace -e 'BEGIN { printf("ready\n"); } tracepoint:sched:sched_switch {
	printf("%llu %d %d %d %d %d\n", nsecs, args->prev_pid, args->next_pid, args->prev_state, args->prev_prio, args->next_prio); }' \
	>printed &
wait_for grep -q '^[0-9]' printed
kill -STOP $!
theirs=$(added "$(switches)")
kill -KILL $!
wait $! 2>/dev/null || true
equal "$(added "$(switches)" | tr -d -)" 0 "what is left of bpftrace"

bpf=$(with_etap bpf)
row "sched.switch, with BPF" instructions "$bpf" bpftrace "$theirs" "<=250"
row "sched.switch, with the module" instructions "$module" bpftrace "$theirs"
