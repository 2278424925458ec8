#!/bin/bash
# SPDX-License-Identifier: MIT
# etapd and perf profile PostgreSQL under pgbench at the same time. postgres.py compares them.
# tags: nomodule nodebug noarm64 full
# timeout: 600
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
# shellcheck source=tests/guest/prof/_postgres.sh
. "$ROOT/tests/guest/prof/_postgres.sh"
start_daemon --db db --rate 299
mkfifo control answer
perf record -q -a -B -N --no-bpf-event -e cpu-clock -F 397 -o perf.data \
	--control fifo:control,answer &
echo ping >control
read -r <answer
pgbench_for "$(scale 10 20)"
echo stop >control
wait $! || true
etapctl quit
cp -r db perf.data /proc/kallsyms "$OUT"
