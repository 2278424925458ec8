#!/bin/bash
# SPDX-License-Identifier: MIT
# Sixteen clients against unmodified Redis, nginx and PostgreSQL: no wrong voucher without a mark.
# timeout: 300
requests=$(scale 16 200 8)
echo "$requests" >"$OUT/requests"
[ -e "$BUILD/tests/guest/pgdata.tar" ] || skip "PostgreSQL is not installed"
chmod 777 .

redis() {
	redis-server --bind 127.0.0.1 --port "$1" --save '' "${@:2}" >"redis$1.log" &
}

# web NAME HTTP-SETTINGS
web() {
	local kind paths=
	for kind in client_body proxy fastcgi uwsgi scgi; do
		paths+="${kind}_temp_path $PWD/$1.$kind; "
	done
	echo "daemon off; pid $PWD/$1.pid; events {} http { access_log $PWD/$1.log; $paths $2 }" >"$1.conf"
	nginx -e stderr -c "$PWD/$1.conf" &
}

redis 6001
redis 6002 --io-threads 2 --io-threads-do-reads yes
web upstream 'server { listen 127.0.0.1:6010; return 200 "the end\n"; }'
web proxy 'upstream kept { server 127.0.0.1:6010; keepalive 8; }
	server { listen 127.0.0.1:6003; location / { proxy_pass http://127.0.0.1:6010; } }
	server { listen 127.0.0.1:6004; location / { proxy_pass http://kept;
		proxy_http_version 1.1; proxy_set_header Connection ""; } }'
tar -xf "$BUILD/tests/guest/pgdata.tar"
chown -R tester: data
postgres=(/usr/lib/postgresql/*/bin/postgres)
as-user "${postgres[-1]}" -D data -k "$PWD" -p 6005 -c listen_addresses=127.0.0.1 \
	-c shared_buffers=16MB -c jit=off -c fsync=off 2>postgres.log &

for port in 6001 6002; do
	wait_for grep -q 'Ready to accept' "redis$port.log"
	printf 'set small the-end\nset large %070000dend\n' 0 | redis-cli -p $port >/dev/null
done
wait_for test -s upstream.pid -a -s proxy.pid
wait_for grep -q 'ready to accept' postgres.log

etap record -o "$OUT/servers.etap" -e ipc --payload 24 -- bash -ec "
	ipc-clients redis 6001 $requests
	ipc-clients redis 6002 $requests
	ipc-clients http 6003 $requests
	ipc-clients http 6004 $requests
	ipc-clients postgres 6005 $requests"
