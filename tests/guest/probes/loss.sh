#!/bin/bash
# SPDX-License-Identifier: MIT
# Without the module probes still work, and what a stalled recorder misses is counted exactly.
# tags: nomodule nodebug noarm64
# The ring holds about 1,000 calls with the longest string.
calls=1300
recorder=$(etap record --background -o "$OUT/loss.etap" --uprobe 'probed:tick(long n, str text)->none')
echo $calls >"$OUT/calls"
kill -STOP "$recorder"
probed $calls
kill -CONT "$recorder"
kill "$recorder"
wait_for test ! -e "/proc/$recorder/fd/0"

exits 1 as-user etap record -o /dev/null --uprobe probed:tick -- true
has stderr 'need root'
