#!/bin/bash
# SPDX-License-Identifier: MIT
# Records servers under load with ETAP and its peers, for readers.py, and times a live record.
# tags: guest
# timeout: 400
# shellcheck disable=SC2154
[ -e /sys/kernel/tracing/set_event ] || mount -t tracefs none /sys/kernel/tracing
switches=(-e sched:sched_switch -e sched:sched_waking)

# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
start_redis
etap record -q -o "$OUT/redis.etap" -- redis-benchmark -q -t get,set -n 3000 -c 8 >/dev/null
start_postgres
pgbench=("$PG_BIN/pgbench" -h 127.0.0.1 -U postgres)
"${pgbench[@]}" -q -i -I dt postgres
"$PG_BIN/psql" -qX -h 127.0.0.1 -U postgres -c "
	INSERT INTO pgbench_branches VALUES (1, 0);
	INSERT INTO pgbench_tellers SELECT generate_series(1, 10), 1, 0;
	INSERT INTO pgbench_accounts SELECT generate_series(1, 100), 1, 0"
etap record -q -o "$OUT/pgbench.etap" -- "${pgbench[@]}" -n -c 4 -t 75 postgres >/dev/null
kill "$redis_pid" "$postgres_pid"

load=(perf bench sched pipe -l 10000)
etap record -q -e sched.switch,sched.waking -o "$OUT/sched.etap" -- "${load[@]}" >/dev/null
perf record -q -a --synth=no --no-bpf-event -B -m 2048 "${switches[@]}" -o sched.perf -- "${load[@]}" >/dev/null
cp sched.perf "$OUT"

mkfifo lines
etapdump -n -e user.ping 2>banner >lines &
exec 3<lines
wait_for grep -q 'buffer #0 mapped' banner
stream-ticks --delays 50 <&3 | sort -n >delays
row "a probe until etapdump -f prints it, median" ms $(($(sed -n 25p delays) / 1000)) "" "" "<=100"
row "a probe until etapdump -f prints it, worst of 50" ms $(($(tail -1 delays) / 1000)) "" "" "<=100"
kill $!

# Last, and with a limit: trace-cmd is slow to start and to stop under emulation.
if timeout -k 5 150 trace-cmd record "${switches[@]}" -b 8192 -o sched.dat "${load[@]}" >log 2>&1; then
	cp sched.dat "$OUT"
fi
