#!/bin/bash
# SPDX-License-Identifier: MIT
# Open connections fit in the stated memory; past the limit, pairs are unknown and counted.
# tags: nomodule
crowd() {
	CONNECTIONS=$2 etap record -o "$OUT/$1.etap" -e ipc.send -e ipc.recv -- \
		sh -c 'ipc-cases crowd | cat' >"$OUT/$1.json"
	echo "$2" >"$OUT/$1.count"
}

# The second CPU adds 32 to the limit.
load-etap max_channels=32
crowd over 100
rmmod etap
load-etap
etap record -o unborn.etap -e ipc.recv -- ipc-cases unborn >"$OUT/unborn.json"
crowd within "$(scale 1500 10000 100)"
if [ "$(scale 0 1 0)" = 1 ]; then
	etap record -o "$OUT/backlog.etap" -e ipc.recv --buffer-size 16M -- ipc-cases backlog 2>"$OUT/backlog.log"
fi
