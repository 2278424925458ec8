#!/bin/bash
# SPDX-License-Identifier: MIT
# MariaDB has a thread for each connection, and serves two busy clients beside the victim.
# row: the hog has locked the victim's row, and sleeps. timeout: the victim gives up on that lock.
# table: the hog has locked the table, and computes. sleep: the victim's own query sleeps.
# truth: row 400 mariadbd:(timer|lock):hog mariadbd:(timer|lock)
# truth: timeout 900 mariadbd:(timer|lock):hog mariadbd:(lock|unknown)
# truth: table 300 mariadbd:(cpu|lock):hog mariadbd:(cpu|lock)
# truth: sleep 400 mariadbd:timer:(?!hog|noise) -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

mkdir data
mariadbd --no-defaults --user=root --datadir="$PWD/data" --socket="$PWD/socket" --bind-address=127.0.0.1 \
	--skip-grant-tables --innodb-log-file-size=4M --innodb-buffer-pool-size=16M --innodb-doublewrite=0 \
	--innodb-stats-persistent=0 2>mariadb.log &
await grep -q 'ready for connections' mariadb.log

# mariadb_session NAME FD
mariadb_session() {
	alias_of "$1" mariadb
	session "$2" "./$1" --no-defaults -h 127.0.0.1 --skip-column-names --unbuffered --force
	echo "CREATE DATABASE IF NOT EXISTS shop; USE shop; SELECT 'done';" >&"$2"
	expect $(($2 + 1)) 'done'
}
mariadb_session hog 10
mariadb_session victim 12
echo "CREATE TABLE stock SELECT 1 AS n; UPDATE stock SET n = 0; SELECT 'done';" >&10
expect 11 'done'
for fd in 14 16; do
	mariadb_session "noise$fd" $fd
	yes 'DO SLEEP(0.03);' >&$fd &
done

measure() {
	local patience=50 pause=0.7
	if [ "$variant" = sleep ]; then
		echo "DO SLEEP(0.6); SELECT 'done';" >&12
		expect 13 'done'
		return
	fi
	[ "$variant" != timeout ] || patience=1 pause=1.5
	if [ "$variant" = table ]; then
		echo "LOCK TABLES stock WRITE; SELECT 'in'; SET STATEMENT max_statement_time = $pause FOR
			DO BENCHMARK(1e10, MD5('x')); UNLOCK TABLES; SELECT 'done';" >&10
	else
		echo "BEGIN; UPDATE stock SET n = 2; SELECT 'in'; DO SLEEP($pause); COMMIT; SELECT 'done';" >&10
	fi
	expect 11 in
	printf '%s\n' "SET innodb_lock_wait_timeout = $patience; UPDATE stock SET n = 3;" "SELECT 'done';" >&12
	expect 13 'done'
	expect 11 'done'
}
record_variants
