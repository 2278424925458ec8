#!/bin/bash
# SPDX-License-Identifier: MIT
# What the usual events add to real servers and their clients, the recorder's work included.
# tags: icount
# timeout: 900
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
# shellcheck source=tests/lib/costs.sh
. "$ROOT/tests/lib/costs.sh"

# The order in which threads run differs from round to round, and with it the cost.
compare() {
	local plain=0 ours=0 theirs=0
	cost "$2" >/dev/null
	for _ in 1 2; do
		((plain += $(cost "$2")))
		((ours += $(recorded "$2" "$2" etap record -q --no-operations --no-stacks -o load.etap --)))
		((theirs += $(recorded "$2" "$2" perf sched record -q -B -N -o load.perf --)))
	done
	ours=$(percent "$ours" "$plain" 1)
	theirs=$(percent "$theirs" "$plain" 1)
	row "$1, untraced" "million instructions" $((plain / 2000000))
	row "added to it by etap record, without operations and stacks" "% instructions" "$ours" "perf sched record" "$theirs" "$3"
	row "on disk" "bytes a record" "$(etap info --json load.etap |
		jq "$(stat -c %s load.etap) * 100 / .records | round / 100")" "" "" "<=5"
}

export WAIT=3600
start_redis
compare "20,000 requests of redis-benchmark" "redis-benchmark -q -t get,set -c 8 -n 10000" "<=6"
start_postgres
"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
compare "800 transactions of pgbench" "$PG_BIN/pgbench -h 127.0.0.1 -U postgres -n -c 4 postgres -t 200" "<=3"
