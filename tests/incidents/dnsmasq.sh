#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker asks dnsmasq for a name.
# dead: the server behind dnsmasq never answers. stopped: dnsmasq itself has got SIGSTOP.
# truth: dead 800 .*:network .*:remote
# truth: stopped 800 dnsmasq:frozen .*:network
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

route_to_nowhere
use_name_server 127.0.0.1
dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --server 192.0.2.53 --host-record=up.example,192.0.2.9 \
	--listen-address 127.0.0.1 --bind-interfaces 2>dnsmasq.log &
dnsmasq=$!
await getent hosts up.example
start_gunicorn -w 2

measure() {
	getent hosts up.example
	[ "$variant" = dead ] || kill -STOP $dnsmasq
	get victim 8000/resolve
	kill -CONT $dnsmasq
}
record_variants
