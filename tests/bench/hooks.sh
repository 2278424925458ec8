#!/bin/bash
# SPDX-License-Identifier: MIT
# That the loaded module costs nothing while all is off, and what totals and hooks cost when on.
# tags: icount nomodule
tracing=/sys/kernel/tracing

# The best of three has no other thread's work in it.
trip() { for _ in 1 2 3; do ping_pong pipe 2000; done | sort -n | sed -n 1p; }
added() { awk "BEGIN { printf \"%.0f\", ($1 - $2) / ${3:-1} }"; }

bare=$(trip)
load-etap
loaded=$(trip)
etap enable -q --mode both '*'
etap disable -q --all
wait_for prints '"hooks":0' etap info --json
again=$(trip)
row "module loaded, all off: added to a pipe round trip" instructions "$(added "$loaded" "$bare")" "" "" "<=10"
row "likewise, after every event was on" instructions "$(added "$again" "$bare")" "" "" "<=10"

with() {
	etap enable -q --mode "$@"
	trip
	etap disable -q --all
}

# A round trip has two switches and four system calls.
row "the default recording's irq, block, fault and lock events: added to it" instructions \
	"$(added "$(with monitored irq.taken irq.pulse block mem.fault futex 'lock.wait*')" "$bare")"
totalled=$(with cumulative syscall)
recorded=$(with monitored syscall)
[ -e $tracing/set_event ] || mount -t tracefs none $tracing
echo 'raw_syscalls:*' >$tracing/set_event
ftrace=$(trip)
: >$tracing/set_event
row "a system call, recorded" instructions "$(added "$recorded" "$bare" 4)" ftrace "$(added "$ftrace" "$bare" 4)"
row "a system call, totalled with its histogram" instructions "$(added "$totalled" "$bare" 4)"
row "sched.switch, totalled" instructions "$(added "$(with cumulative sched.switch)" "$bare" 2)"
row "lock.held, totalled: added to a pipe round trip" instructions "$(added "$(with cumulative lock.held)" "$bare")"
row "object.*, totalled: added to a pipe round trip" instructions "$(added "$(with cumulative object)" "$bare")"
