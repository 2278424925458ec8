#!/bin/bash
# SPDX-License-Identifier: MIT
# Probed programs survive exceptions, longjmp, coroutines and moving stacks, and returns stay right.
# tags: nodebug noarm64
probes=(--uprobe libc:qsort --uprobe goroutines:main.handle)
for name in throws_if_odd catches jumps_if_odd changes_threads nests parses switches; do
	probes+=(--uprobe "exits:$name")
done
for name in counts_down locks_first compares_first reads_table; do
	probes+=(--uprobe "exits:$name()->int")
done
exits 0 etap record -o "$OUT/returns.etap" -e task "${probes[@]}" -- sh -c 'exits && goroutines'
has stderr 'calls of throws_if_odd without a recorded return: 2 '
has stderr 'calls of jumps_if_odd without a recorded return: 1 '
lacks stderr 'calls of (nests|main.handle|parses)'
