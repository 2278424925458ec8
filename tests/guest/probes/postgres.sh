#!/bin/bash
# SPDX-License-Identifier: MIT
# PostgreSQL's own query__start probe is recorded with its SQL text, with no types given.
# tags: nodebug noarm64
[ -e "$BUILD/tests/guest/pgdata.tar" ] || skip "PostgreSQL is not installed"
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
start_postgres -c max_connections=4

sql="select 'café', 6 * 7"
etap record -o "$OUT/postgres.etap" --usdt "$PG_BIN/postgres:postgresql:query__start" -- \
	"$PG_BIN/psql" -X -h "$PWD" -U postgres -c "$sql" >answer
has answer 42
etapdump --json "$OUT/postgres.etap" >dump
equal "$(jq -r 'select(.event == "usdt.postgresql:query__start") | .comm + ": " + .fields.arg0_guess' dump)" \
	"postgres: $sql"
has dump '"sched.switch"'
