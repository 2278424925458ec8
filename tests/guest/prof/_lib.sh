# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the profiler's tests share.

# The C library's debug data is slow to unpack under emulation.
start_daemon() {
	etapd --max-debug 1M --rate 499 "$@"
}

# status KEY
status() {
	etapctl status | sed -n "s/^$1  *//p"
}

# samples SYMBOL [OPTION]...
samples() {
	etap prof --json "${@:2}" |
		sed -n "s/^{\"symbol\":\"$1\".*,\"samples\":\([0-9]*\),.*/\1/p" | grep . || echo 0
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
