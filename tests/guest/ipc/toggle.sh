#!/bin/bash
# SPDX-License-Identifier: MIT
# Messages go on and off under traffic: nothing stale pairs, and all memory is given back.
mkdir "$OUT/logs"
: >go
: >flowing
for kind in "pipe write read" "unix splice splice" "tcp write read" "udp write read" "signal - -"; do
	# shellcheck disable=SC2086 # a kind is three words
	nice -n 19 ipc-traffic $kind 1000000000 "$OUT/logs" >>flowing &
done
wait_for awk 'END { exit NR != 5 }' flowing
for round in 1 2; do
	etap record -o "$OUT/$round.etap" -e ipc --duration 200ms
done
jobs -p | xargs kill
etap info --json >state
has state '"ipc_channels":0,.*"ipc_memory":0,'
