#!/bin/bash
# SPDX-License-Identifier: MIT
# What stacks add to the default recording of real servers and their clients, and to its start and end.
# tags: icount
# timeout: 900
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
# shellcheck source=tests/lib/costs.sh
. "$ROOT/tests/lib/costs.sh"

# with_options LOAD OPTION...
with_options() {
	recorded "$1 $brief" "$1 $full" etap record -q -o load.etap "${@:2}" --
}

# compare TITLE LOAD TARGET COUNT
# A server's tables age from run to run, so the two kinds of run go in the order A B B A.
compare() {
	local brief=$(($4 / 10)) full=$4 plain without with small
	plain=$(cost "$2 $full")
	without=$(with_options "$2" --no-stacks)
	small=$(stat -c %s load.etap)
	with=$(($(with_options "$2") + $(with_options "$2")))
	row "the recording of $1" KiB $(($(stat -c %s load.etap) / 1024)) --no-stacks $((small / 1024))
	((without += $(with_options "$2" --no-stacks)))
	row "untraced" "million instructions" $((plain / 1000000))
	row "added to that by stacks" "% instructions" \
		"$(awk "BEGIN { printf \"%.2f\", ($with - $without) / 2 / $plain * 100 }")" "" "" "$3"
}

export WAIT=3600
empty="etap record -q -o empty.etap"
cost "$empty -- true" >/dev/null
row "a recording of true" "million instructions" $(($(cost "$empty -- true") / 1000000)) \
	--no-stacks $(($(cost "$empty --no-stacks -- true") / 1000000))
start_redis
compare "20,000 requests of redis-benchmark" "redis-benchmark -q -t get,set -c 8 -n" "<=0.7" 10000
start_postgres
"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
compare "800 transactions of pgbench" "$PG_BIN/pgbench -h 127.0.0.1 -U postgres -n -c 4 postgres -t" "<=0.3" 200
