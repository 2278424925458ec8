#!/bin/bash
# SPDX-License-Identifier: MIT
# Records Redis under load with ETAP and with perf, for export.py.
# tags: guest
[ -e /sys/kernel/tracing/set_event ] || mount -t tracefs none /sys/kernel/tracing
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

start_redis --port 6379
etap record -q -o "$OUT/redis.etap" -- redis-benchmark -q -t get,set -n 1500 -c 4 >/dev/null
perf record -q -a --synth=no --no-bpf-event -B -m 2048 -e sched:sched_switch -e sched:sched_waking \
	-o sched.perf -- perf bench sched pipe -l 10000 >/dev/null
cp sched.perf "$OUT"
