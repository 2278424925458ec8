#!/bin/bash
# SPDX-License-Identifier: MIT
# What operations add to a recording of real servers and their clients, the parser's work included.
# tags: icount
# timeout: 900
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
# shellcheck source=tests/lib/costs.sh
. "$ROOT/tests/lib/costs.sh"

# The kernel takes seconds to detach the programs of the recorder before.
export PAUSE=8

# with_options LOAD OPTION...: stacks are left out, as reading a program's symbols would drown the figure.
with_options() {
	recorded "$1" "$1" etap record -q --no-stacks -o load.etap "${@:2}" --
}

# compare NAME REQUESTS LOAD TARGET [OPTION]
compare() {
	local plain without with
	plain=$(warmed "$3" "$3")
	without=$(with_options "$3" --no-operations)
	with=$(with_options "$3" "${@:5}")
	row "$1: added by operations" "points" "$(awk "BEGIN { printf \"%.1f\", ($with - $without) * 100 / $plain }")" "" "" "$4"
	row "  for each request" instructions $(((with - without) / $2))
	row "  requests with an operation, of twice $2" requests "$(etap dump -e operation.request load.etap 2>/dev/null | wc -l)"
}

redis() {
	start_redis
	compare redis-benchmark 10000 "redis-benchmark -q -t get,set -c 8 -n 5000" "<=2.3"
}

postgres() {
	start_postgres
	"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
	compare pgbench 2800 "$PG_BIN/pgbench -h 127.0.0.1 -U postgres -n -c 4 postgres -t 100" "<=0.7"
}

web() {
	local curl="curl -sk --cacert cert"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert 2>/dev/null
	start_nginx web "keepalive_requests 100000; server { listen 127.0.0.1:8080; listen 127.0.0.1:8081 http2;
		listen 127.0.0.1:8443 ssl; ssl_certificate $PWD/cert; ssl_certificate_key $PWD/key; return 200 ok; }"
	set -f
	compare "curl and nginx, HTTP/1.1" 500 "$curl http://127.0.0.1:8080/orders/[1-500]" ""
	compare "h2load and nginx, HTTP/2" 500 "h2load -n 500 http://127.0.0.1:8081/orders/1" ""
	compare "curl and nginx, with --tls" 500 "$curl https://127.0.0.1:8443/orders/[1-500]" "" --tls
}

export WAIT=3600
for part in ${PARTS:-redis postgres web}; do
	$part
done
