#!/bin/bash
# SPDX-License-Identifier: MIT
# Traffic with another machine has that machine's address as its other end, and no sender.
modprobe -q tun || true
[ -e /dev/net/tun ] || skip "this kernel has no TUN devices"
ip tuntap add far0 mode tun
trap 'ip link delete far0' EXIT
ip address add 10.98.0.1/24 dev far0
ip link set far0 up
etap record -o "$OUT/remote.etap" -e ipc --payload 16 -- ipc-remote
ipc-names "$OUT/remote.etap" >"$OUT/names"
