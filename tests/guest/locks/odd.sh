#!/bin/bash
# SPDX-License-Identifier: MIT
# The preload changes no call's result, and Rust's read-write locks are not taken for idle waits.
# tags: nodebug noarm64
odd_locks results >alone
has alone 'robust\): 131'
# shellcheck disable=SC2016
exits 0 etap locks --json -- sh -c 'timeout -s KILL 20 odd_locks results >traced; exec odd_locks rust'
equal "$(cat traced)" "$(cat alone)" "the results"
equal "$(jq -r 'select(.kind == "futex") | .name | sub("\\.[0-9]+$"; "")' stdout | sort | xargs)" \
	"readers_state writers_turn" "the futexes that are locks"
