#!/bin/bash
# SPDX-License-Identifier: MIT
# Without the module probes still work, and what a stalled recorder misses is counted exactly.
# tags: nomodule nodebug noarm64
# The ring holds about 45,000 of these.
calls=52000
recorder=$(etap record --background -o "$OUT/loss.etap" --uprobe 'probed:tick(long n)->none')
echo $calls >"$OUT/calls"
kill -STOP "$recorder"
probed $calls
kill -CONT "$recorder"
kill "$recorder"
wait_for test ! -e "/proc/$recorder/fd/0"

exits 1 as-user etap record -o /dev/null --uprobe probed:tick -- true
has stderr 'need root'
