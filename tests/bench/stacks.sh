#!/bin/bash
# SPDX-License-Identifier: MIT
# What stacks add to the default recording of real servers and their clients, and to its start and end.
# tags: icount
# timeout: 900
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

busy() { awk '$1 == "cpu0" { print $8 }' /proc/schedstat; }

# cost COMMAND: instructions of the whole machine, until a recorder has caught up with it.
cost() {
	local before
	before=$(busy)
	$1 >/dev/null 2>log || fail "$(cat log)"
	sleep 1.5
	echo $(($(busy) - before))
}

# recorded LOAD OPTION...: the same under a recorder, whose start and end are left out. So is a brief
# first run, in which it touches its memory and reads the programs' symbols.
recorded() {
	rm -f started stop
	mkfifo stop
	etap record -q -o load.etap "${@:2}" -- sh -c ': >started; read -r _ <stop' 2>recorder.log >&2 &
	wait_for test -e started
	cost "$1 $brief" >/dev/null
	cost "$1 $full"
	echo >stop
	wait $! || fail "$(cat recorder.log)"
}

# compare TITLE LOAD TARGET COUNT
# A server's tables age from run to run, so the two kinds of run go in the order A B B A.
compare() {
	local brief=$(($4 / 10)) full=$4 plain without with small
	plain=$(cost "$2 $full")
	without=$(recorded "$2" --no-stacks)
	small=$(stat -c %s load.etap)
	with=$(($(recorded "$2") + $(recorded "$2")))
	row "the recording of $1" KiB $(($(stat -c %s load.etap) / 1024)) --no-stacks $((small / 1024))
	((without += $(recorded "$2" --no-stacks)))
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
