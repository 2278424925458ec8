#!/bin/bash
# SPDX-License-Identifier: MIT
# Three tiers under load, with NAT between the first two and loss between the last two.
#
# Each tier is a network namespace and a cgroup of this one guest, behind a router. The other half cuts
# the one recording into three, with one-machine.c, so that each has only what its own machine would have.
# shellcheck disable=SC2034,SC2154
# tags: full nodebug noarm64
# timeout: 300
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

REQUESTS=10000

# on TIER COMMAND...
on() (
	echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs"
	exec nsenter --net="/run/netns/$1" "${@:2}"
)

number=0
for tier in web app db; do
	number=$((number + 1))
	mkdir "/sys/fs/cgroup/$tier"
	ip -batch - <<-SETUP
		netns add $tier
		link add $tier type veth peer name eth0 netns $tier
		address add 10.0.$number.1/24 dev $tier
		link set $tier up
	SETUP
	tc qdisc add dev $tier root netem delay 200us
	ip -n $tier -batch - <<-SETUP
		address add 10.0.$number.2/24 dev eth0
		link set eth0 up
		route add default via 10.0.$number.1
	SETUP
done
echo 1 >/proc/sys/net/ipv4/ip_forward

# web calls 192.0.2.1, and app sees the router calling from a port of its own. DNS is not translated:
# within one kernel, a datagram and its reply would then be of two channels.
nft -f - <<-'RULES'
	table ip router {
		counter requests {}
		counter replies {}
		chain in { type nat hook prerouting priority -100; ip daddr 192.0.2.1 dnat to 10.0.2.2; }
		chain out { type nat hook postrouting priority 100; iifname web meta l4proto tcp masquerade fully-random; }
		chain through {
			type filter hook forward priority 0
			oifname db tcp flags & psh != 0 numgen inc mod 401 == 150 counter name requests drop
			iifname db tcp flags & psh != 0 numgen inc mod 503 == 250 counter name replies drop
		}
	}
RULES

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=app -keyout key -out certificate 2>/dev/null
nginx() {
	on "$tier" nginx "$@"
}
tier=db start_nginx db 'server { listen 80; keepalive_requests 100000; location / { return 200 ok; } }'
tier=app start_nginx app "upstream db { server 10.0.3.2; keepalive 4; }
	server {
		listen 80; listen 443 ssl; keepalive_requests 200;
		ssl_certificate $PWD/certificate; ssl_certificate_key $PWD/key; ssl_protocols TLSv1.3;
		location / { proxy_pass http://db; proxy_http_version 1.1; proxy_set_header Connection ''; }
		location /secret { echo_sleep 0.05; echo ok; }
	}"
on app dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --user=root --pid-file= --address=/test/10.0.2.2
await on web curl -sf http://192.0.2.1/

load() {
	on web curl -sS --fail --parallel --parallel-max 8 "http://192.0.2.1/[1-$REQUESTS]" >/dev/null 2>&1
	on web curl -sSk 'https://192.0.2.1/secret/[1-3]' >/dev/null
	on web /.vm/busybox nslookup -type=a shop.test 10.0.2.2 >/dev/null
}

nft reset counters >/dev/null
RECORD_OPTIONS=(--no-stacks --buffer-size 32M)
[ "${ETAP_PRODUCER:-}" = bpf ] || RECORD_OPTIONS+=(--payload 24)
capture all load
truth requests "$REQUESTS"
for counter in requests replies; do
	truth "lost_$counter" "$(nft -j list counter ip router $counter | jq '.nftables[1].counter.packets')"
done
nft delete table ip router
ip -all netns delete
