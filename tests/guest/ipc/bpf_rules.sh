#!/bin/bash
# SPDX-License-Identifier: MIT
# What BPF makes of channels from before the capture, and of writes to a pipe that end early.
# tags: bpf full
# shellcheck source=tests/guest/ipc/_unpreempted.sh
. "$ROOT/tests/guest/ipc/_unpreempted.sh"
is_reading() { prints 'pipe_read' cat "/proc/$1/wchan"; }

ipc-cases old &
old=$!
mkfifo lines
cat lines >copied &
reader=$!
exec 7>lines
wait_for test -e queued
wait_for is_reading $reader
etap record -o "$OUT/rules.etap" -e ipc.send -e ipc.recv -e ipc.unsent -- bash -ec "
	: >go
	for word in a bb ccc; do
		echo \$word >&7
		until grep -qx \$word copied && grep -q pipe_read /proc/$reader/wchan; do sleep 0.05; done
	done
	ipc-edges short_writes spliced
	while [ -e /proc/$old/exe ]; do sleep 0.1; done"
exec 7>&-
wait $old $reader
ipc-names "$OUT/rules.etap" >"$OUT/names"
