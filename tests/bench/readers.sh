#!/bin/bash
# SPDX-License-Identifier: MIT
# Records servers under load with ETAP and its peers, for readers.py, and times a live record.
# tags: guest
# timeout: 300
[ -e /sys/kernel/tracing/set_event ] || mount -t tracefs none /sys/kernel/tracing
switches=(-e sched:sched_switch -e sched:sched_waking)

redis-server --save '' --port 6379 >/dev/null &
wait_for redis-cli ping >/dev/null 2>&1
load=(redis-benchmark -q -t 'get,set' -n 4000 -c 2)
etap record -q -o "$OUT/redis.etap" -- "${load[@]}" >/dev/null

load=(perf bench sched pipe -l 20000)
etap record -q -e sched.switch,sched.waking -o "$OUT/sched.etap" -- "${load[@]}" >/dev/null
trace-cmd record "${switches[@]}" -b 8192 -o sched.dat "${load[@]}" >/dev/null 2>&1
perf record -q -a --synth=no --no-bpf-event -B -m 2048 "${switches[@]}" -o sched.perf -- "${load[@]}" >/dev/null
cp sched.dat sched.perf "$OUT"

mkfifo lines
etapdump -n -e user.ping 2>banner >lines &
exec 3<lines
wait_for grep -q 'buffer #0 mapped' banner
stream-ticks --delays 50 <&3 | sort -n >delays
row "a probe until etapdump -f prints it, median" ms $(($(sed -n 25p delays) / 1000)) "" "" "<=100"
row "a probe until etapdump -f prints it, worst of 50" ms $(($(tail -1 delays) / 1000)) "" "" "<=100"
