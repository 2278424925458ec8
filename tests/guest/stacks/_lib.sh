# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# A process that waits for ever.

is_asleep() {
	[[ $(<"/proc/$1/stat") == *') S '* ]]
}

# Sets $hung, once it has waited for longer than any threshold of these tests.
start_hung() {
	rm -f hung.out
	known-waits hang >hung.out &
	hung=$!
	wait_for test -s hung.out
	wait_for is_asleep $hung
	sleep 0.1
}
