#!/bin/bash
# SPDX-License-Identifier: MIT
# Records PostgreSQL under load, with spans, locks and samples; postgres.py exports it.
# tags: nodebug noarm64
# timeout: 240
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

start_postgres
"$PG_BIN/psql" -Xq -h 127.0.0.1 -U postgres \
	-c 'CREATE TABLE acct(id int primary key, v int); INSERT INTO acct VALUES (1, 0), (2, 0)'
echo 'UPDATE acct SET v = v + 1 WHERE id = 1;' >update.sql
cat >play <<SCRIPT
spy-scene spans
spy-scene inversion
"$PG_BIN/pgbench" -n -c 3 -t 60 -f update.sql -h 127.0.0.1 -U postgres postgres >/dev/null &
etap voucher 'nightly <report>' -- "$PG_BIN/psql" -Xq -h 127.0.0.1 -U postgres -c BEGIN \
	-c 'UPDATE acct SET v = 0 WHERE id = 1' -c 'SELECT pg_sleep(0.5)' -c COMMIT >/dev/null
wait \$!
SCRIPT
etap record -q -e default,irq,timer --sample 49 -o "$OUT/postgres.etap" -- sh -e play >"$OUT/truth"
printf 'host %s\nboot_id %s\n' "$(uname -n)" "$(cat /proc/sys/kernel/random/boot_id)" >>"$OUT/truth"
