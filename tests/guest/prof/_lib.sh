# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the profiler's tests share.

# The C library's debug data is slow to unpack under emulation.
start_daemon() {
	etapd --max-debug 1M --rate 199 "$@"
}

# status KEY
status() {
	etapctl status | sed -n "s/^$1  *//p"
}

# samples SYMBOL [OPTION]...
samples() {
	etap prof --top 0 "${@:2}" | awk -v name="$1" '$5 == name { sum += $1 } END { print sum + 0 }'
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
