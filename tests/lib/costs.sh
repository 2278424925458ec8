# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Counts the instructions that a load takes of a whole guest. For benchmarks that are tagged icount.

busy() { awk '$1 == "cpu0" { print $8 }' /proc/schedstat; }

# percent WITH WITHOUT [DIGITS]: how much more the first is.
percent() { awk "BEGIN { printf \"%.${3:-2}f\", ($1 / $2 - 1) * 100 }"; }

# cost LOAD: with the $CATCH_UP seconds after it, in which a recorder gets to its end.
cost() {
	local before
	before=$(busy)
	$1 >/dev/null 2>log || fail "$(cat log)"
	sleep "${CATCH_UP:-1.5}"
	echo $(($(busy) - before))
}

# warmed FIRST LOAD: the cost of LOAD, after a run of FIRST and $PAUSE seconds. A tool touches its
# memory and reads symbols in the first run.
warmed() {
	cost "$1" >/dev/null
	sleep "${PAUSE:-0}"
	cost "$2"
}

# recorded FIRST LOAD RECORDER...: the same under a recorder, whose start and end are left out.
recorded() {
	rm -f started stop
	mkfifo stop
	"${@:3}" sh -c ': >started; read -r _ <stop' 2>recorder.log >&2 &
	wait_for test -e started
	warmed "$1" "$2"
	echo >stop
	wait $! || fail "$(cat recorder.log)"
}

# while_watching COMMAND OPTION...: runs COMMAND beside an etapd with those options.
while_watching() {
	etapd --db db "${@:2}" >&2 2>daemon.log || fail "$(cat daemon.log)"
	$1
	prints '^watching +yes' etapctl status
	etapctl quit
}
