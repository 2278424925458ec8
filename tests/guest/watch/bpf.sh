#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2154
# With no module, etapd counts every request of each kind, and explains the slow one.
# tags: bpf
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"

start_daemon --producer auto --no-operations --no-stacks
prints '^producer +bpf' etapctl status
for kind in tcp anew unix udp; do
	truth $kind "$(watch-load $kind 50 40 300)"
done
etapctl quit
wait "$daemon"
cp -r db "$OUT"
