#!/bin/bash
# SPDX-License-Identifier: MIT
# How many planted row locks etapd explains beside pgbench at full rate, with buffers that hold 0.3 s.
# tags: guest manual
# timeout: 1800
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

PLANTED=100

# reach FILE: how far back that dump of the buffers goes, in milliseconds, on the CPU where that is least.
reach() {
	sed -n 's/^{"time":\([0-9]*\),.*"cpu":\([0-9]\+\).*/\2 \1/p' "$1" |
		awk '!($1 in first) { first[$1] = $2 } { last[$1] = $2 } END { for (cpu in last) print int((last[cpu] - first[cpu]) / 1e6) }' |
		sort -n | sed -n 1p
}

start_postgres
"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
ln -s "$PG_BIN/psql" holder
ln -s "$PG_BIN/psql" victim
session 10 ./holder -XAt -h 127.0.0.1 -U postgres
session 12 ./victim -XAt -h 127.0.0.1 -U postgres
echo 'CREATE TABLE acct(v int); INSERT INTO acct VALUES (0);' >&10
expect 11 'INSERT*'
"$PG_BIN/pgbench" -h 127.0.0.1 -U postgres -n -c 4 -T 3000 postgres >/dev/null &

# Emulation makes explaining twenty times dearer, and these incidents come without a pause.
etap resize 160K
# The smallest buffers would hold too much of so slow a machine, so more events fill them.
etap enable -q syscall
etapd --db db --over 100ms --rate 0 --budget 100% --buffer-size 160K
sleep 3
for ((planted = 0; planted < PLANTED; planted++)); do
	echo 'BEGIN; UPDATE acct SET v = v + 1;' >&10
	expect 11 'UPDATE 1'
	echo 'UPDATE acct SET v = v + 1;' >&12
	echo 'SELECT pg_sleep(0.6); COMMIT;' >&10
	expect 13 'UPDATE 1'
	expect 11 COMMIT
	nap 1.5
	((planted % 11)) || etapdump --json >"dump$planted" 2>/dev/null
done
etapctl quit
kill $!
row "the buffers hold, median of 10 looks" ms "$(for dump in dump*; do reach "$dump"; done | sort -n | sed -n 5p)"
etap why --db db --client victim --over 400ms --json >"$OUT/verdicts"
row "caught, of $PLANTED" incidents "$(wc -l <"$OUT/verdicts")"
row "blamed on the holder's sleep" incidents \
	"$(jq -s 'map(select(.culprit.cause == "timer" and .culprit.for.comm == "holder")) | length' "$OUT/verdicts")" "" "" ">=99"
