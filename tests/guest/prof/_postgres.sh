# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Starts Debian's PostgreSQL with a small table, and defines the load on it.
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
[ -e "$BUILD/tests/guest/pgdata.tar" ] || skip "PostgreSQL is not installed"
start_postgres
export PGHOST=$PWD PGUSER=postgres PGDATABASE=postgres
"$PG_BIN/psql" -Xqc "CREATE TABLE pgbench_branches AS SELECT 1 AS bid;
	CREATE TABLE pgbench_accounts(aid int PRIMARY KEY, abalance int);
	INSERT INTO pgbench_accounts SELECT generate_series(1, 100000, 10), 0"

# pgbench_for SECONDS
pgbench_for() {
	"$PG_BIN/pgbench" -n -S -c 2 -T "$1" >pgbench.log
}
