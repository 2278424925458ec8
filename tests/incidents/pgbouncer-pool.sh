#!/bin/bash
# SPDX-License-Identifier: MIT
# Two hogs have both connections of pgbouncer's pool, so the victim's query waits in pgbouncer.
# sleep: they are in pg_sleep. idle: they are idle in a transaction. load: as sleep, beside another pool's traffic.
# truth: sleep 400 postgres:timer:hog postgres:timer|pgbouncer:queued
# truth: idle 400 (sleep|sh|hog.):|.*:.*:hog pgbouncer:queued
# truth: load 400 postgres:timer:hog postgres:timer|pgbouncer:queued
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_postgres
echo '"postgres" ""' >users
cat >bouncer.ini <<-CONF
	[databases]
	postgres = host=127.0.0.1
	other = host=127.0.0.1 dbname=postgres
	[pgbouncer]
	listen_addr = 127.0.0.1
	unix_socket_dir =
	auth_type = trust
	auth_file = $PWD/users
	pool_mode = transaction
	default_pool_size = 2
CONF
as-user /usr/sbin/pgbouncer bouncer.ini 2>bouncer.log &
await grep -q 'process up' bouncer.log
psql_session hog1 10 6432
psql_session hog2 12 6432
psql_session victim 14 6432

# occupy FD SECONDS
occupy() {
	if [ "$variant" = idle ]; then
		printf '%s\n' 'BEGIN;' "\\! sleep $2" "COMMIT; SELECT 'done';" >&"$1"
	else
		echo "SELECT 'done' FROM pg_sleep($2);" >&"$1"
	fi
}

contend() {
	occupy 10 0.7
	occupy 12 0.8
	nap 0.1
	echo "SELECT 'done';" >&14
	expect 15 'done'
	expect 11 'done'
	expect 13 'done'
}

measure() {
	[ "$variant" != load ] || load_postgres 6432 other
	contend
}

# The pool opens its second connection only when it needs one.
contend
record_variants
