#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2154
# With no module, etapd counts every request and explains the slow one. It obeys `etap off`, and moves to the module.
# tags: nomodule nodebug
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"

uses() { prints "^producer +$1" etapctl status; }

export ETAP_PRODUCER=auto
start_daemon --no-operations --no-stacks
uses bpf
for kind in tcp anew unix udp; do
	truth $kind "$(watch-load $kind 50 40 300)"
done
wait_for has_stored c-udp

load-etap
wait_for uses module
truth again "$(watch-load tcp 50 40 300)"
etapctl quit
wait "$daemon"
cp -r db "$OUT"
