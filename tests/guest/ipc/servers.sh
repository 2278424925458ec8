#!/bin/bash
# SPDX-License-Identifier: MIT
# Sixteen clients against unmodified Redis, nginx and PostgreSQL: no wrong voucher without a mark.
# tags: full
# timeout: 300
requests=$(scale 8 200 8)
echo "$requests" >"$OUT/requests"
[ -e "$BUILD/tests/guest/pgdata.tar" ] || skip "PostgreSQL is not installed"
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

# redis PORT [OPTION]...
redis() {
	rm -f redis.log
	start_redis --port "$@"
	printf 'set small the-end\nset large %070000dend\n' 0 | redis-cli -p "$1" >/dev/null
}

redis 6001
redis 6002 --io-threads 2 --io-threads-do-reads yes
start_nginx upstream 'server { listen 127.0.0.1:6010; return 200 "the end\n"; }'
start_nginx proxy 'upstream kept { server 127.0.0.1:6010; keepalive 8; }
	server { listen 127.0.0.1:6003; location / { proxy_pass http://127.0.0.1:6010; } }
	server { listen 127.0.0.1:6004; location / { proxy_pass http://kept;
		proxy_http_version 1.1; proxy_set_header Connection ""; } }'
start_postgres -p 6005

etap record -o "$OUT/servers.etap" -e ipc --payload 24 -- bash -ec "
	ipc-clients redis 6001 $requests
	ipc-clients redis 6002 $requests
	ipc-clients http 6003 $requests
	ipc-clients http 6004 $requests
	ipc-clients postgres 6005 $requests"
