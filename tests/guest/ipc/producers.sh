#!/bin/bash
# SPDX-License-Identifier: MIT
# With the module and BPF recording one load at once, no message, name or change of a socket differs.
# tags: full nodebug
# timeout: 300
# shellcheck source=tests/guest/ipc/_unpreempted.sh
. "$ROOT/tests/guest/ipc/_unpreempted.sh"
count=$(scale 40 3000)
before=$(cat /proc/sys/net/ipv4/tcp_fastopen)
trap 'echo "$before" >/proc/sys/net/ipv4/tcp_fastopen; ip link delete far0' EXIT
modprobe -q tun || true
ip tuntap add far0 mode tun
ip address add 10.98.0.1/24 dev far0
ip link set far0 up
echo $((0x607)) >/proc/sys/net/ipv4/tcp_fastopen

cat >load <<END
: >go
mkdir logs
for kind in "pipe-alone write read" "fifo writev readv" "unix write peek" "unix sendfile splice" \
	"unix-dgram sendmsg peek" "unix-seqpacket write readv" "tcp writev peek" "tcp6 sendfile splice" \
	"udp write read" "udp6 sendmsg recvmsg"; do
	NUMBERS_AS_PROBES=1 ipc-traffic \$kind $count logs >/dev/null &
done
ipc-cases pieces waits datagrams
ipc-lives >/dev/null
ipc-remote --out-of-order
wait
END
record=(etap record -q --buffer-size 16M -e position -e ipc.arrive -e ipc.socket)
"${record[@]}" --producer module -o "$OUT/module.etap" -- \
	"${record[@]}" --producer bpf -o "$OUT/bpf.etap" -- bash -e load
for producer in module bpf; do
	ipc-names "$OUT/$producer.etap" >"$OUT/$producer.names"
done
