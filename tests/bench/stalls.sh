#!/bin/bash
# SPDX-License-Identifier: MIT
# What the events of quotas, stalls and TCP's troubles cost while nothing is held up or lost.
# tags: icount
added() { awk "BEGIN { printf \"%.0f\", $1 - $2 }"; }

# measure FILE [OPTION]...: sets $trips and $locks. The recorder is stopped, so only hooks count.
measure() {
	local pid
	pid=$(etap record -q --background --overwrite -o "$@")
	kill -STOP "$pid"
	trips=$(ping_pong pipe 5000)
	locks=$(free_lock flock 5000)
	kill -CONT "$pid"
	kill "$pid"
	wait_for test ! -e "/proc/$pid/fd/0"
}

measure without.etap -e default -e -stall -e -quota -e -net
trips_without=$trips locks_without=$locks
measure with.etap

row "a pipe round trip" instructions "$(added "$trips_without" 0)"
row "added to it by the rare events" instructions "$(added "$trips" "$trips_without")"
row "flock and unlock" instructions "$(added "$locks_without" 0)"
row "added to them by the rare events" instructions "$(added "$locks" "$locks_without")"
row "their records" records "$(etapdump -e stall -e quota -e net -e -stall.thaw with.etap 2>/dev/null | wc -l)" "" "" "<=0"
