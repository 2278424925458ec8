#!/bin/bash
# SPDX-License-Identifier: MIT
# An UPDATE waits for a row lock whose holder sleeps, or idles in its transaction; also beside noise.
# shellcheck disable=SC2034,SC2154
# tags: nodebug noarm64 bpftoo
# timeout: 200
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

start_postgres
session 10 "$PG_BIN/psql" -XAt -h "$PWD" -U postgres
truth holder_client "$session_pid"
session 12 "$PG_BIN/psql" -XAt -h 127.0.0.1 -U postgres
truth victim_client "$session_pid"
truth shell $$
warm="UPDATE acct SET v = 0 WHERE id = 1; SELECT pg_sleep(0); SELECT 'pid ' || pg_backend_pid();"
echo 'CREATE TABLE acct(id int primary key, v int); INSERT INTO acct VALUES (1, 0), (50, 0);' >&10
echo "$warm" >&10
expect 11 'pid *'
truth holder "${line#pid }"
printf '%s\n' "$warm" '\timing on' >&12
expect 13 'pid *'
truth victim "${line#pid }"

block() {
	echo 'BEGIN; UPDATE acct SET v = v + 1 WHERE id = 1;' >&10
	expect 11 'UPDATE 1'
	echo 'UPDATE acct SET v = v + 10 WHERE id = 1;' >&12
}

finish() {
	expect 13 'Time: *'
	line=${line#Time: }
	truth "$1_ms" "${line%%.*}"
	expect 11 COMMIT
}

sleeping() {
	block
	echo "SELECT pg_sleep($2); COMMIT;" >&10
	finish "$1"
}

idling() {
	block
	nap "$2"
	echo 'COMMIT;' >&10
	finish "$1"
}

noisy() {
	sleeping noisy_sleeping 1.5
	idling noisy_idling 1.5
}

all() {
	sleeping sleeping "$HOLD"
	# Past a second, the victim's deadlock check wakes it in mid-wait.
	idling idling 1.5
	beside_pgbench 'SELECT v FROM acct WHERE id = 50;' noisy
}

capture postgres all
