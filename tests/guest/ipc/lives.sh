#!/bin/bash
# SPDX-License-Identifier: MIT
# The default recording tells of connections and arrivals, and pairs in the kernel only for vouchers.
before=$(cat /proc/sys/net/ipv4/tcp_fastopen)
trap 'echo "$before" >/proc/sys/net/ipv4/tcp_fastopen' EXIT
echo $((0x607)) >/proc/sys/net/ipv4/tcp_fastopen
etap record -o "$OUT/lives.etap" -- bash -ec "
	ipc-lives >'$OUT/facts'
	ipc-cases waits
	etap info --json >plain
	etap voucher late -- sh -c 'echo hello | cat >/dev/null'
	etap info --json >carrying"
has plain '"ipc_pairing":0'
has carrying '"ipc_pairing":1'
