#!/bin/bash
# SPDX-License-Identifier: MIT
# BPF's positions pair rightly with no module: the test "pairs", on the channels that BPF follows.
# tags: bpf
# timeout: 300
# shellcheck source=tests/guest/ipc/_unpreempted.sh
. "$ROOT/tests/guest/ipc/_unpreempted.sh"
export NUMBERS_AS_PROBES=1
KINDS="pipe-alone write read,fifo-alone writev readv,pipe write read,unix write peek"
KINDS+=",unix sendfile recvmsg,unix splice splice,unix-dgram sendmsg peek,unix-seqpacket write readv"
KINDS+=",tcp write peek,tcp6 sendmsg splice,tcp sendfile readv,tcp-ns splice recvmsg"
KINDS+=",udp write peek,udp6 sendmsg recvmsg,udp-ns write read"
count=$(scale 60 5000)
scale() { echo "$count"; }
# shellcheck source=tests/guest/ipc/pairs.sh
. "$ROOT/tests/guest/ipc/pairs.sh"
