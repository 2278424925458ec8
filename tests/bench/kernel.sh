#!/bin/bash
# SPDX-License-Identifier: MIT
# What kernel events add to a context switch and to a pipe round trip, beside ftrace.
# tags: icount
added() { awk "BEGIN { printf \"%.0f\", ($1 - $2) / ${3:-1} }"; }
switches() { ping_pong yield 20000; }
trips() { ping_pong pipe 20000; }
end() {
	kill "$1"
	wait_for test ! -e "/proc/$1/fd/0"
}

plain_switches=$(switches)
plain_trips=$(trips)

etap enable sched.switch
our_switches=$(switches)
etap disable sched.switch

pid=$(etap record -q --background --overwrite -o stopped.etap)
kill -STOP "$pid"
our_trips=$(trips)
kill -CONT "$pid"
end "$pid"

# With the smallest buffers the recorder works all through the run, and not after it.
pid=$(etap record -q --background --buffer-size 1M -o trips.etap)
recorded_trips=$(ping_pong pipe 200000)
end "$pid"
equal "$(etap info --json trips.etap | jq .lost)" 0 "records lost"

trace-cmd start -e sched_switch
their_switches=$(switches)
events=(-e sched_switch -e sched_waking -e 'sys_*_read' -e 'sys_*_write')
trace-cmd start "${events[@]}"
their_trips=$(trips)
their_recorded_trips=$(trace-cmd record -q -o trips.dat "${events[@]}" ping_pong pipe 20000 | grep '^[0-9]*\.[0-9]*$' | sed -n 1p)
trace-cmd reset

row "sched.switch" instructions "$(added "$our_switches" "$plain_switches" 2)" \
	ftrace "$(added "$their_switches" "$plain_switches" 2)" ">=10x"
row "pipe round trip, untraced" instructions "$(added "$plain_trips" 0)"
row "added to it by the default etap record" instructions "$(added "$our_trips" "$plain_trips")" \
	trace-cmd "$(added "$their_trips" "$plain_trips")" ">=5x"
row "the same with the recorder's own work" instructions "$(added "$recorded_trips" "$plain_trips")" \
	trace-cmd "$(added "$their_recorded_trips" "$plain_trips")"
