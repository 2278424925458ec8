#!/bin/bash
# SPDX-License-Identifier: MIT
# Every kind of channel, by every call, pairs rightly in a capture that starts in mid-traffic.
# tags: core
# timeout: 300
kinds=(
	"pipe write read" "fifo writev readv" "pipe vmsplice splice" "pipe splice read"
	"pipe sendfile read" "unix write peek" "unix sendfile recvmsg" "unix splice splice"
	"unix-dgram sendmsg peek" "unix-seqpacket write readv" "tcp write peek" "tcp6 sendmsg splice"
	"tcp sendfile readv" "tcp-ns splice recvmsg" "tcp-ns writev read" "udp write peek"
	"udp6 sendmsg recvmsg" "udp-ns write read" "posix - -" "sysv - -" "signal - -"
)
[ -z "${KINDS:-}" ] || IFS=, read -ra kinds <<<"$KINDS"
count=$(scale 400 100000 120)
echo "$count" >"$OUT/count"

modprobe -q veth || true
ip netns add peer
ip link add near type veth peer name far netns peer
ip address add 10.99.0.1/24 dev near
ip link set near up
ip -n peer address add 10.99.0.2/24 dev far
ip -n peer link set far up
trap 'ip netns delete peer; ipcrm --all=msg' EXIT

# run NAME KIND...
run() {
	local folder=$OUT/$1 kind pid pids=() recorder
	shift
	mkdir "$folder"
	rm -f go ready
	: >flowing
	for kind in "$@"; do
		# shellcheck disable=SC2086 # a kind is three words
		ipc-traffic $kind "$count" "$folder" >>flowing &
		pids+=($!)
	done
	wait_for awk "END { exit NR != $# }" flowing
	mkfifo ready
	# Without "go" the traffic would never end.
	etap record -o "$folder/traffic.etap" -e ipc.send -e ipc.recv -- sh -c ': >go; cat ready' ||
		{ kill "${pids[@]}"; false; } &
	recorder=$!
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	: >ready
	wait $recorder
}

if ((count > 10000)); then
	for i in "${!kinds[@]}"; do
		run "$i" "${kinds[i]}"
	done
else
	run all "${kinds[@]}"
fi
