#!/bin/bash
# SPDX-License-Identifier: MIT
# What a watching etapd adds to real servers and their clients, its own work included.
# tags: icount
# timeout: 1800
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
# shellcheck source=tests/lib/costs.sh
. "$ROOT/tests/lib/costs.sh"

export CATCH_UP=0.25 PAUSE=0.75

measure() { warmed "${loads[@]}"; }

# perf is a flight recorder here: its buffers overwrite themselves, and nobody reads them.
run_as() {
	local loads=("$2 $((count / 10))" "$2 $count")
	case $1 in
	plain) measure ;;
	bare) while_watching measure --over 100ms --rate 0 --no-operations --no-stacks ;;
	detailed) while_watching measure --over 100ms --rate 0 ;;
	packaged) while_watching measure --config "$ROOT/system/etapd.conf" ;;
	perf) recorded "${loads[@]}" perf sched record -q -B -N --overwrite -o load.perf -- ;;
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
