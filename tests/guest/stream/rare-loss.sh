#!/bin/bash
# SPDX-License-Identifier: MIT
# What does not fit into the BPF hooks' ring while its reader is stopped is counted exactly.
# tags: nodebug noarm64 bpftoo
refusals=12000
recorder=$(etap record --background -q -e stall.file_lock -o "$OUT/refused.etap" 2>warnings)
kill -STOP "$recorder"
# shellcheck disable=SC2016
perl -e 'open A, ">file"; open B, ">file"; flock A, 2; flock B, 6 and die for 1 .. $ARGV[0]' $refusals
kill -CONT "$recorder"
wait_for grep -q 'so far: .*records lost' warnings
kill "$recorder"
wait_for grep -q 'came faster' warnings
echo $refusals >"$OUT/refusals"
wait_for flock -n "$OUT/refused.etap" true
