#!/bin/bash
# SPDX-License-Identifier: MIT
# Redis is idle, in another network namespace. One packet is dropped twice, and TCP sends it again.
# request: the victim's command is lost. reply: the answer is.
# truth: request 300 .*:network .*:remote
# truth: reply 300 .*:network .*:remote
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

modprobe -a veth nf_tables nft_numgen
mount -t tmpfs none /run
ip netns add db
ip link add near type veth peer name far netns db
ip address add 192.0.2.1/24 dev near
ip link set near up
ip -n db address add 192.0.2.2/24 dev far
ip -n db link set far up
ip netns exec db redis-server --bind 192.0.2.2 --protected-mode no --save '' >redis.log &
await grep -q 'Ready to accept' redis.log
redis_session victim 10 192.0.2.2

measure() {
	local receiver=(ip netns exec db) port=dport
	[ "$variant" = request ] || receiver=() port=sport
	"${receiver[@]}" nft "add table ip loss; add chain ip loss input { type filter hook input priority 0; }
		add rule ip loss input tcp $port 6379 tcp flags & psh == psh numgen inc mod 1000 < 2 drop"
	echo 'GET k' >&10
	expect 11 v
	"${receiver[@]}" nft delete table ip loss
}
record_variants
