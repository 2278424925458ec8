# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Starts Debian's own PostgreSQL, Redis and nginx in the guest, with their files in the current
# folder. Each function returns once its server answers.

PG_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)

# await COMMAND...: quietly, for at most two minutes
await() {
	local tries
	for ((tries = 0; tries < 1200; tries++)); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.1
	done
	echo "waited in vain for: $*" >&2
	return 1
}

# Listens on 127.0.0.1 and in the current folder, and trusts the user postgres. Sets $postgres_pid.
start_postgres() {
	chmod 777 .
	tar -xf "$BUILD/tests/guest/pgdata.tar"
	chown -R tester: data
	as-user "$PG_BIN/postgres" -D data -k "$PWD" \
		-c listen_addresses=127.0.0.1 -c shared_buffers=16MB -c jit=off -c fsync=off \
		-c autovacuum=off "$@" 2>postgres.log &
	# shellcheck disable=SC2034
	postgres_pid=$!
	await grep -q 'ready to accept' postgres.log
}

# start_redis [OPTION]...: on 127.0.0.1:6379. Sets $redis_pid.
start_redis() {
	redis-server --bind 127.0.0.1 --save '' --enable-debug-command yes "$@" >redis.log &
	# shellcheck disable=SC2034
	redis_pid=$!
	await grep -q 'Ready to accept' redis.log
}

# start_nginx NAME HTTP-CONFIGURATION: one worker, with the echo module. Sets $nginx_pid to it.
start_nginx() {
	local kind paths=
	for kind in client_body proxy fastcgi uwsgi scgi; do
		paths+="${kind}_temp_path $PWD/$1.$kind; "
	done
	cat >"$1.conf" <<-CONF
		load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
		daemon off; user root; worker_processes 1; pid $PWD/$1.pid; events {}
		http { access_log off; sendfile on; $paths $2 }
	CONF
	nginx -e stderr -c "$PWD/$1.conf" &
	await pgrep -P $!
	# shellcheck disable=SC2034
	nginx_pid=$(pgrep -P $!)
}
