#!/bin/bash
# SPDX-License-Identifier: MIT
# Requests that get no reply, or one in pieces or out of turn; recorded, and as they happen.
# tags: nodebug noarm64
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

# Fast Open at both ends, with no cookie.
echo $((0x207)) >/proc/sys/net/ipv4/tcp_fastopen
trap 'echo 1 >/proc/sys/net/ipv4/tcp_fastopen' EXIT

plant() {
	why-net hang &
	hang=$!
	why-net pieces stream unread giveup hangup overlap hops fastopen mptcp
	# Another request's path names c-hang too, if it waited behind that for a CPU.
	wait_for grep -q '"client":{[^}]*"c-hang"' "$OUT/requests.live"
}
watched requests plant >"$OUT/truth"
pkill -USR1 -x s-hang
wait "$hang"
stop_watching

why-net outside >outside.log &
wait_for test -s outside.log
etap record -q --only-command -o "$OUT/client.etap" -- why-net inside >/dev/null
