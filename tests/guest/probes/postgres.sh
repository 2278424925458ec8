#!/bin/bash
# SPDX-License-Identifier: MIT
# PostgreSQL's own query__start probe is recorded with its SQL text, with no types given.
# tags: full nodebug noarm64
[ -e "$BUILD/tests/guest/pgdata.tar" ] || skip "PostgreSQL is not installed"
chmod 777 .
tar -xf "$BUILD/tests/guest/pgdata.tar"
chown -R tester: data
bin=(/usr/lib/postgresql/*/bin)
as-user "${bin[-1]}/postgres" -D data -k "$PWD" -c listen_addresses= -c shared_buffers=16MB \
	-c jit=off -c fsync=off 2>postgres.log &
wait_for grep -q 'ready to accept' postgres.log

sql="select 'café', 6 * 7"
etap record -o "$OUT/postgres.etap" --usdt "${bin[-1]}/postgres:postgresql:query__start" \
	--usdt "${bin[-1]}/postgres:checkpoint__done" -- \
	"${bin[-1]}/psql" -X -h "$PWD" -U postgres -c "$sql" -c checkpoint >answer
has answer 42
etapdump --json "$OUT/postgres.etap" >dump
equal "$(jq -r 'select(.event == "usdt.postgresql:query__start") | .comm + ": " + .fields.arg0_guess' dump)" \
	"postgres: $sql"$'\npostgres: checkpoint'
# Its arguments lie in global variables. The second is the number of 8 KiB buffers.
equal "$(jq 'select(.event == "usdt.postgresql:checkpoint__done") | .fields.arg1' dump)" 2048
has dump '"sched.switch"'
