# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the profiler's tests share.

# The C library's debug data is slow to unpack under emulation.
start_daemon() {
	etapd --max-debug 1M --rate 199 "$@"
}

# start_daemon_with_clock_moved SECONDS [OPTION]...: in a time namespace
start_daemon_with_clock_moved() {
	unshare --time --fork --monotonic "$1" etapd --max-debug 1M --rate 199 "${@:2}"
}

# status KEY
status() {
	etapctl status | sed -n "s/^$1  *//p"
}

# keep NAME: copies the database, for the test's other half.
keep() {
	cp -r db "$OUT/$1"
}

# samples SYMBOL [OPTION]...
samples() {
	etap prof --top 0 "${@:2}" | awk -v name="$1" '$5 == name { sum += $1 } END { print sum + 0 }'
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
