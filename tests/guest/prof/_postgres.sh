# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Starts Debian's PostgreSQL with a small table, and defines the load on it.
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1)
chmod 777 .
[ -f "$BUILD/tests/cluster.tar" ] || skip "PostgreSQL is not installed"
as-user tar xf "$BUILD/tests/cluster.tar"
as-user "$postgres_bin/postgres" -D data -k "$PWD" -c listen_addresses= -c shared_buffers=32MB \
	-c fsync=off -c jit=off 2>postgres.log &
wait_for grep -q 'ready to accept' postgres.log
export PGHOST=$PWD PGUSER=postgres PGDATABASE=postgres
"$postgres_bin/psql" -Xqc "CREATE TABLE pgbench_branches AS SELECT 1 AS bid;
	CREATE TABLE pgbench_accounts(aid int PRIMARY KEY, abalance int);
	INSERT INTO pgbench_accounts SELECT generate_series(1, 100000, 10), 0"

# pgbench_for SECONDS
pgbench_for() {
	"$postgres_bin/pgbench" -n -S -c 2 -T "$1" >pgbench.log
}
