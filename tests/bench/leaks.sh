#!/bin/bash
# SPDX-License-Identifier: MIT
# What etap leaks adds to each allocation and its free, beside heaptrack.
# tags: icount
# timeout: 300

# The guest has one CPU, so elapsed time holds the tool's own work, its analysis included. Idle time
# counts too under emulation; each tool's start-up falls out as the difference of two runs.
elapsed() {
	local start=${EPOCHREALTIME/./}
	"$@" >log 2>&1 || fail "$(tail log)"
	echo $((${EPOCHREALTIME/./} - start))
}

# cost COUNT COMMAND...: instructions for each of COUNT, which becomes the last argument.
cost() {
	local few many
	few=$(elapsed "${@:2}" 1023)
	many=$(elapsed "${@:2}" $(($1 + 1023)))
	echo $(((many - few) * 1000 / $1))
}

plain=$(cost 1023000 allocs)
ours=$(cost 1023000 etap leaks -- allocs)
has log '^Allocated: .* in 1,024,023 blocks'
lacks log 'NOT EXACT'
theirs=$(cost 204600 heaptrack -o heaptrack allocs)
has log 'allocations:\s+2056'
row "malloc and free, untraced" instructions "$plain"
row "added to malloc and free by etap leaks" instructions $((ours - plain)) heaptrack $((theirs - plain)) '>=1x'
