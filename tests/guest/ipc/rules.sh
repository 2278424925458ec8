#!/bin/bash
# SPDX-License-Identifier: MIT
# The rules for split reads, failed sends, vouchers, labels and importance, case by case.
ipc-cases old &
old=$!
wait_for test -e queued
etap record -o "$OUT/rules.etap" -e ipc -- bash -ec "
	: >go
	ipc-cases pieces failures bystander replies overlaps connects relays refuses labels signals datagrams important inversion
	etap voucher 'whole command' -- sh -c 'echo hello | cat >/dev/null'
	etap voucher -t 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01 traced -- true
	while [ -e /proc/$old/exe ]; do sleep 0.1; done"
wait $old
ipc-names "$OUT/rules.etap" >"$OUT/names"
etap info --json >"$OUT/info"
