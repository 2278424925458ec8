#!/bin/bash
# SPDX-License-Identifier: MIT
# PostgreSQL serves four busy clients beside the victim.
# row: the hog has locked the victim's row, and sleeps past deadlock_timeout. timeout: the victim gives up on that lock.
# sleep: the victim's own query sleeps.
# truth: row 900 postgres:timer:hog postgres:(timer|lock)
# truth: timeout 400 postgres:(timer:hog|lock) postgres:unknown
# truth: sleep 400 postgres:timer:(?!hog|pgbench) -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_postgres
psql_session hog 10 5432
psql_session victim 12 5432
echo "CREATE TABLE stock AS SELECT 1 AS n; SELECT 'done';" >&10
expect 11 'done'

measure() {
	local patience=0
	load_postgres 5432 postgres
	if [ "$variant" = sleep ]; then
		echo "SELECT 'done' FROM pg_sleep(0.6);" >&12
		expect 13 'done'
		return
	fi
	[ "$variant" = row ] || patience=600
	echo "BEGIN; UPDATE stock SET n = 2; SELECT 'in'; SELECT pg_sleep(1.4); COMMIT; SELECT 'done';" >&10
	expect 11 in
	echo "SET lock_timeout = $patience; UPDATE stock SET n = 3; SELECT 'done';" >&12
	expect 13 'done'
	expect 11 'done'
}
record_variants
