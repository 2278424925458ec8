#!/bin/bash
# SPDX-License-Identifier: MIT
# What the default recording adds to real servers and their clients, the recorder's work included.
# tags: icount
# timeout: 900
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

busy() { awk '$1 == "cpu0" { print $8 }' /proc/schedstat; }

# cost LOAD [RECORDER]...: instructions of the whole machine, from the recorder's start to its end.
cost() {
	local before
	before=$(busy)
	"${@:2}" bash -c "$1" >/dev/null 2>log || fail "$(cat log)"
	echo $(($(busy) - before))
}

# A run at a tenth of the count is taken off, which leaves out what starting and stopping cost.
steady() {
	echo $(($(cost "$1 $2" "${@:3}") - $(cost "$1 $(($2 / 10))" "${@:3}")))
}

compare() {
	local plain ours theirs
	cost "$2 $(($3 / 10))" >/dev/null
	plain=$(steady "$2" "$3")
	ours=$(steady "$2" "$3" etap record -q -o load.etap --)
	theirs=$(steady "$2" "$3" perf sched record -q -B -N -o load.perf --)
	ours=$(awk "BEGIN { printf \"%.1f\", ($ours / $plain - 1) * 100 }")
	theirs=$(awk "BEGIN { printf \"%.1f\", ($theirs / $plain - 1) * 100 }")
	row "added to $1 by the default etap record" "% instructions" "$ours" "perf sched record" "$theirs" ">=3x"
	[ -z "${4:-}" ] || row "the same, against untraced" "% instructions" "$ours" "" "" "$4"
}

start_redis
compare redis-benchmark "redis-benchmark -q -t get,set -c 8 -n" 5000
start_postgres
"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
compare pgbench "$PG_BIN/pgbench -h 127.0.0.1 -U postgres -n -c 4 postgres -t" 100 "<=3"
