# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Long-lived clients that a script drives through FIFOs, and recordings with their truth.
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

# How long the culprit holds its victim up, in seconds: enough to stand out under emulation.
HOLD=${HOLD:-0.6}

mkfifo nap
exec 9<>nap
# Sleeps on a timer of this very shell.
nap() {
	read -r -t "$1" -u 9 || true
}

# session FD COMMAND...: write to FD, and read the answers from FD + 1. Sets $session_pid.
session() {
	mkfifo "$1.in" "$1.out"
	eval "exec $1<>$1.in $(($1 + 1))<>$1.out"
	"${@:2}" <"$1.in" >"$1.out" 2>&1 &
	# shellcheck disable=SC2034
	session_pid=$!
}

# expect FD GLOB: reads lines until one matches, and leaves it in $line
expect() {
	while read -r -t 100 -u "$1" line; do
		# shellcheck disable=SC2053
		[[ $line == $2 ]] && return
	done
	fail "no answer like $2"
}

# capture NAME COMMAND...: records a function of this shell in $OUT/NAME.etap, by $recorder
capture() {
	recorder=$(etap record --background -q -o "$1.etap" "${RECORD_OPTIONS[@]}")
	"${@:2}"
	kill "$recorder"
	wait_for has_ended "$recorder"
	mv "$1.etap" "$OUT"
}
RECORD_OPTIONS=()

# watched NAME COMMAND...: as capture, while `etap why --over` writes $OUT/NAME.live
watched() {
	etap why --over 200ms --keep 0 --json >"$OUT/$1.live" 2>watcher.log &
	watcher=$!
	capture "$1" once_watching "${@:2}"
}

once_watching() {
	wait_for grep -q watching watcher.log
	"$@"
}

stop_watching() {
	kill "$watcher"
	wait "$watcher"
}

has_ended() {
	local stat
	! read -r stat 2>/dev/null <"/proc/$1/stat" || [[ $stat == *') Z '* ]]
}

# beside_pgbench SQL COMMAND...: while four clients send SQL to the running PostgreSQL
beside_pgbench() {
	local pgbench
	echo "$1" >noise.sql
	"$PG_BIN/pgbench" -n -c 4 -T 600 -P 1 -f noise.sql -h 127.0.0.1 -U postgres postgres 2>noise.log &
	pgbench=$!
	await grep -q progress noise.log
	"${@:2}"
	kill $pgbench
}

# truth NAME VALUE: for the test's other half
truth() {
	echo "$1 $2" >>"$OUT/truth"
}
