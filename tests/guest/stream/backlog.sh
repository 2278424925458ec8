#!/bin/bash
# SPDX-License-Identifier: MIT
# A backlog larger than 64 MiB is merged in order within 64 MiB of the reader's own memory.
# tags: nodebug full
count=900000
etap resize 72M
etap enable -q user
taskset -c 0 stream-flood 2 $((count / 2)) &
taskset -c 1 stream-flood 2 $((count / 2))
wait $!
(
	ulimit -d 65536
	etap record -q --snapshot -o "$OUT/backlog.etap"
)
