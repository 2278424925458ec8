#!/bin/bash
# SPDX-License-Identifier: MIT
# With both pairings on under stress-ng and racing writers and readers, no message differs.
# tags: core nodebug noarm64
# timeout: 300
ops=$(scale 150 20000 30)
cat >load <<END
: >go
mkdir logs
for kind in "pipe splice read" "unix sendfile recvmsg" "unix-dgram sendmsg peek" "tcp write splice" "udp write read"; do
	ipc-traffic \$kind $ops logs >/dev/null &
done
stress-ng --quiet --temp-path /tmp --sock 1 --sock-ops 1 \
	$(for kind in pipe fifo udp mq msg sigq splice; do printf -- '--%s 1 --%s-ops %s ' $kind $kind "$ops"; done)
ipc-cases important
wait
END
etap record -o twins.etap -e position -e ipc --buffer-size 16M -- bash -e load
ipc-twins twins.etap | tee counts
read -r _ _ _ _ _ _ _ _ _ paired _ <counts
between "$((10 * ops))" "$paired" 1000000000 "receives that were paired"
