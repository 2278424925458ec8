#!/bin/bash
# SPDX-License-Identifier: MIT
# What a watching etapd adds to real servers and their clients, its own work included.
# tags: icount
# timeout: 1800
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

busy() { awk '$1 == "cpu0" { print $8 }' /proc/schedstat; }
percent() { awk "BEGIN { printf \"%.2f\", ($1 / $2 - 1) * 100 }"; }

# cost LOAD: instructions of the whole machine, after a brief first run.
cost() {
	local before
	$1 $((count / 10)) >/dev/null 2>log || fail "$(cat log)"
	sleep 1
	before=$(busy)
	$1 "$count" >/dev/null 2>log || fail "$(cat log)"
	sleep 0.25
	echo $(($(busy) - before))
}

# watched LOAD OPTION...
watched() {
	etapd --db db "${@:2}" >&2 2>daemon.log || fail "$(cat daemon.log)"
	cost "$1"
	prints '^watching +yes' etapctl status
	etapctl quit
}

# perf as a flight recorder: its buffers overwrite themselves, and nobody reads them.
by_perf() {
	rm -f started stop
	mkfifo stop
	perf sched record -q -B -N --overwrite -o load.perf -- sh -c ': >started; read -r _ <stop' 2>perf.log >&2 &
	wait_for test -e started
	cost "$1"
	echo >stop
	wait $! || fail "$(cat perf.log)"
}

run_as() {
	case $1 in
	plain) cost "$2" ;;
	bare) watched "$2" --over 100ms --rate 0 --no-operations --no-stacks ;;
	detailed) watched "$2" --over 100ms --rate 0 ;;
	packaged) watched "$2" --config "$ROOT/system/etapd.conf" ;;
	perf) by_perf "$2" ;;
	esac
}

# compare TITLE LOAD COUNT TARGET TARGET_OF_DETAILS
# A server's tables age from run to run, so the kinds of run go forth and back.
compare() {
	local count=$3 kind
	local -A sum=()
	for kind in plain bare detailed packaged perf perf packaged detailed bare plain; do
		((sum[$kind] += $(run_as $kind "$2")))
	done
	row "$1, untraced" "million instructions" $((sum[plain] / 2000000))
	row "added by watching alone" "% instructions" "$(percent "${sum[bare]}" "${sum[plain]}")" \
		"perf sched record --overwrite" "$(percent "${sum[perf]}" "${sum[plain]}")" "$4"
	row "added to that by operations and stacks" "% instructions" \
		"$(percent $((sum[detailed] - sum[bare] + sum[plain])) "${sum[plain]}")" "" "" "$5"
	row "added by the packaged configuration, sampling included" "% instructions" \
		"$(percent "${sum[packaged]}" "${sum[plain]}")"
}

export WAIT=3600
start_redis
compare "20,000 requests of redis-benchmark" "redis-benchmark -q -t get,set -c 8 -n" 10000 "<=3" "<=3"
start_postgres
"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
compare "800 transactions of pgbench" "$PG_BIN/pgbench -h 127.0.0.1 -U postgres -n -c 4 postgres -t" 200 "<=1.2" "<=1"
