#!/bin/bash
# SPDX-License-Identifier: MIT
# The preload changes no call's result and ends no confined program, and Rust's locks are not taken for idle waits.
# tags: nodebug noarm64
odd_locks results >alone
has alone 'robust\): 131'
# shellcheck disable=SC2016
exits 0 etap locks --json -- sh -c 'timeout -s KILL 20 odd_locks results >traced; exec odd_locks rust'
equal "$(cat traced)" "$(cat alone)" "the results"
equal "$(jq -r 'select(.kind == "futex") | .name | sub("\\.[0-9]+$"; "")' stdout | sort | xargs)" \
	"readers_state writers_turn" "the futexes that are locks"
between 10 "$(jq 'select(.name // "" | startswith("readers_state")) | .waited_ns / 1e6 | floor' stdout)" 1000 \
	"the milliseconds waited"

# One program sets a filter, and the next starts under it.
for tool in locks leaks; do
	exits 0 etap $tool -o $tool.etap -- odd_locks confine odd_locks work
	has stderr 'odd_locks set a seccomp filter'
	has stderr 'cannot get into .*odd_locks: .*a seccomp filter confines it'
	equal "$(stat -c %a $tool.etap)" 600 "the mode of the recording"
done
