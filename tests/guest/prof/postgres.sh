#!/bin/bash
# SPDX-License-Identifier: MIT
# etapd and perf profile PostgreSQL under pgbench at the same time. postgres.py compares them.
# tags: nomodule nodebug noarm64 full
# timeout: 240
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
# shellcheck source=tests/guest/prof/_postgres.sh
. "$ROOT/tests/guest/prof/_postgres.sh"
mkfifo control answer
perf record -q -a -B -N --no-bpf-event -e cpu-clock -F 997 -o perf.data -D -1 \
	--control fifo:control,answer &
start_daemon --db db --rate 499
echo enable >control
read -r <answer
pgbench_for "$(scale 8 20)"
echo stop >control
wait $! || true
etapctl quit
cp -r db perf.data /proc/kallsyms "$OUT"
