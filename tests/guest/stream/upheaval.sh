#!/bin/bash
# SPDX-License-Identifier: MIT
# Order and durations hold while the wall clock steps, the clocksource changes and a CPU goes away.
clocks=/sys/devices/system/clocksource/clocksource0
cpu=/sys/devices/system/cpu/cpu1/online
first=$(cat $clocks/current_clocksource)
other=$(grep -vxm1 "$first" <(tr ' ' '\n' <$clocks/available_clocksource)) || other=$first

# CPU 1 has no buffer when the capture starts.
echo 0 >$cpu
rmmod etap
load-etap
etap record -q -e user -e sched.switch -o "$OUT/upheaval.etap" --ready ready &
recorder=$!
wait_for test -s ready
stream-ticks steady 100000 >/dev/null &
ticks=$!
date +%s >"$OUT/wall"
stream-ticks before 2
echo 1 >$cpu
taskset -c 1 stream-ticks added 2
echo 0 >$cpu
echo 1 >$cpu
taskset -c 1 stream-ticks returned 2
# A reader makes the module take a clock pair, which keeps the coming step from the records so far.
etapdump -q --top 1 >/dev/null
echo "$other" >$clocks/current_clocksource
changed() {
	prints '^clock +monotonic' etap info
}
[ "$other" = "$first" ] || wait_for changed
stream-ticks other 2
echo "$first" >$clocks/current_clocksource
date -s '-1 day'
stream-ticks stepped 60
date -s '+1 day'
kill $ticks $recorder
wait $recorder
