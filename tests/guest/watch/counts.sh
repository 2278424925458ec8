#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2154
# etapd counts every request of each kind, explains the slow one, and follows the module's reload.
# tags: core alsodebug
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"

# Other tests have those BPF programs on the other kernels, and loading them takes long.
details=()
[ "$KERNEL" = 6.12 ] || details=(--no-operations --no-stacks)
start_daemon "${details[@]}"
for kind in tcp anew unix udp voucher; do
	truth $kind "$(watch-load $kind 50 40 300)"
done
# Switching off gives up a window that is still being explained, and what was counted since the last status.
wait_for has_stored c-voucher
is_watching

etap record -q --no-operations --no-stacks --ready ready -o cut.etap 2>recorder.log &
wait_for test -s ready
/bin/echo
exits 0 etap off
has stderr 'no hook is attached'
exits 1 wait $!
has recorder.log 'switched off'
prints /bin/echo etapdump -e task.exec cut.etap
exits 1 etap record --no-operations -- true
has stderr 'switched off.*etap on'
rmmod etap
load-etap
wait_for is_watching
truth again "$(watch-load tcp 50 40 300)"
etapctl quit
wait "$daemon"
cp -r db "$OUT"
