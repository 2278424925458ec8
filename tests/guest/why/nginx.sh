#!/bin/bash
# SPDX-License-Identifier: MIT
# Of six requests through a proxy, one waits on the upstream's timer: over TCP, unix, and unpooled.
# shellcheck disable=SC2034,SC2154
# tags: nodebug noarm64
# timeout: 200
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

head -c 20000 /dev/zero >static
start_nginx upstream "server { listen 127.0.0.1:8081; listen unix:$PWD/up.sock;
	location / { echo \$uri; } location /slow { echo_sleep $HOLD; echo \$uri; }
	location /slower { echo_sleep 2; echo \$uri; } }"
truth upstream "$nginx_pid"

proxy() {
	echo "upstream u$1 { server $2; $3 } server { listen 127.0.0.1:$1;
		location /static { root $PWD; }
		location / { proxy_pass http://u$1; proxy_http_version 1.1; proxy_set_header Connection ''; } }"
}
start_nginx proxy "$(proxy 9001 127.0.0.1:8081 'keepalive 8;')
	$(proxy 9002 "unix:$PWD/up.sock" 'keepalive 8;') $(proxy 9003 127.0.0.1:8081 '')"
truth proxy "$nginx_pid"
await curl -sf http://127.0.0.1:9001/warm

# fetch PORT SLOW_PAGE
fetch() {
	local name urls=()
	for name in "$2" f1 f2 f3 f4 static; do
		urls+=(-o /dev/null "http://127.0.0.1:$1/$name")
	done
	curl -sf --no-progress-meter -Z --parallel-immediate "${urls[@]}"
}

each_way() {
	for port in 9001 9002 9003; do
		fetch $port "$1"
	done
}

all() {
	each_way slow
	etap voucher checkout --traceparent 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01 -- \
		curl -sf -o /dev/null http://127.0.0.1:9001/slow
}

truth wall "$EPOCHSECONDS"
capture nginx all
if [ "$(scale 0 1 0)" = 1 ]; then
	start_postgres
	beside_pgbench 'SELECT 1;' capture noisy each_way slower
fi
