#!/bin/bash
# SPDX-License-Identifier: MIT
# Real servers: the culprit's operation, streams and pipelines with times of their own, TLS, and the parser's confinement.
# shellcheck disable=SC2034,SC2154
# tags: full nodebug noarm64 bpftoo
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert 2>/dev/null
start_redis
start_nginx web "server {
	listen 127.0.0.1:8080; listen 127.0.0.1:8443 ssl http2; ssl_certificate $PWD/cert; ssl_certificate_key $PWD/key;
	location /slow { echo_sleep $HOLD; echo SECRET; } location /quick { return 204; } }"

confined() {
	local parser
	parser=$(pgrep -P "$recorder" -x etap-parser)
	has "/proc/$parser/status" '^Seccomp:.2$'
	has "/proc/$parser/status" '^NoNewPrivs:.1$'
	lacks "/proc/$parser/status" '^Cap(Prm|Eff|Amb):.*[1-9a-f]'
	equal "$(readlink "/proc/$parser"/fd/* | grep -vc 'eventfd\|pidfd')" 0 "its other descriptors"
}

requests() {
	confined
	exec 10<>/dev/tcp/127.0.0.1/6379 11<>/dev/tcp/127.0.0.1/6379 12<>/dev/tcp/127.0.0.1/8080
	# Both connections are accepted before the server stalls.
	printf 'PING\r\n' >&11
	expect 11 '+PONG*'
	printf 'PING\r\n' >&10
	expect 10 '+PONG*'
	printf 'DEBUG SLEEP %s\r\n' "$HOLD" >&10
	printf 'GET SECRET\r\n' >&11
	expect 11 '$-1*'
	printf 'GET /quick/1 HTTP/1.1\r\nHost: a\r\n\r\nGET /slow/2 HTTP/1.1\r\nHost: a\r\n\r\n' >pipeline
	cat pipeline >&12
	expect 12 'SECRET*'
	curl -sk --parallel --no-progress-meter https://127.0.0.1:8443/{slow/tls,quick/tls}?SECRET >/dev/null
}

RECORD_OPTIONS=(--tls)
capture servers requests
