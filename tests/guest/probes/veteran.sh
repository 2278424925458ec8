#!/bin/bash
# SPDX-License-Identifier: MIT
# A thread that was named before any capture has its name in each of two captures.
probe_lives veteran >truth &
app=$!
wait_for test -e waiting
for n in 1 2; do
	etap record -o "$OUT/$n.etap" -e user -- \
		bash -c "kill -USR1 $app; until [ -e marked$n ]; do sleep 0.05; done"
done
wait $app
cp truth "$OUT"
