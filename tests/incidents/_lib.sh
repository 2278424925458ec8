# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What an incident is staged with. It starts its servers, defines `measure`, and calls
# record_variants. A target is PORT/PATH on 127.0.0.1, and the client that is graded is "victim".
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

# Recordings hold the path of each exec, and should not tell where the checkout is.
ln -s "$BUILD/incidents" apps
APPS=$PWD/apps
variant=
armed=() hogs=() workers=()
declare -A pid_of

# alias_of NAME PROGRAM: ./NAME runs PROGRAM under that name
alias_of() {
	ln -s "$(command -v "$2")" "$1"
}

# get NAME TARGET [COUNT [PATIENCE_MS]]: requests by a client called NAME, a connection each
get() {
	"$APPS/get" "$1" "$2" "${3:-1}" "${4:-60000}"
}

# arm NAME TARGET: a client that has started up, so that `fire NAME` sends at once. `land` waits for all.
arm() {
	"$APPS/get" "$1" "$2" 0 20000 >&9 &
	armed+=($!)
	pid_of[$1]=$!
	read -r -t 60 -u 9
}

fire() {
	local name
	for name; do
		kill -USR1 "${pid_of[$name]}"
	done
}

land() {
	wait "${armed[@]}"
	armed=()
}

# behind_hog HOGS_TARGET VICTIMS_TARGET
behind_hog() {
	arm hog "$1"
	arm victim "$2"
	fire hog
	nap 0.1
	fire victim
	land
}

# hog COMMAND...: runs until the variant has been recorded
hog() {
	"$@" &
	hogs+=($!)
}

# load TARGET CONNECTIONS
load() {
	hog wrk -t1 -c"$2" -d60s "http://127.0.0.1:$1" >/dev/null
	nap 1
}

# load_postgres PORT DATABASE
load_postgres() {
	echo 'SELECT 1' >noise.sql
	hog "$PG_BIN/pgbench" -n -f noise.sql -c 4 -R 100 -T 60 -P 1 -h 127.0.0.1 -p "$1" -U postgres "$2" \
		>/dev/null 2>"$variant.noise"
	await grep -q progress "$variant.noise"
}

# confine CGROUP PID...
confine() {
	local pid
	echo '+cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "/sys/fs/cgroup/$1"
	for pid in "${@:2}"; do
		echo "$pid" >"/sys/fs/cgroup/$1/cgroup.procs"
	done
}

# set_limit CGROUP FILE VALUE
set_limit() {
	echo "$3" >"/sys/fs/cgroup/$1/$2"
}

# On ./disk
mount_slow_disk() {
	modprobe ext4
	mkfs.ext4 -qF -b 4096 -N 64 -E lazy_itable_init=1,lazy_journal_init=1,nodiscard /dev/vda
	mkdir disk
	mount -o noinit_itable /dev/vda disk
}

# All packets to 192.0.2.0/24 vanish.
route_to_nowhere() {
	modprobe dummy numdummies=0
	ip link add nowhere type dummy
	ip address add 192.0.2.1/24 dev nowhere
	ip link set nowhere up
}

# use_name_server ADDRESS: a lookup asks it once, and gives up after a second
use_name_server() {
	mkdir etc work
	mount -t overlay -o "lowerdir=/etc,upperdir=$PWD/etc,workdir=$PWD/work" none /etc
	rm -f /etc/resolv.conf
	printf '%s\n' "nameserver $1" 'options timeout:1 attempts:1' >/etc/resolv.conf
}

# start_gunicorn [OPTION]...: serves apps/shop.py on port 8000. Sets $workers.
start_gunicorn() {
	local master
	"$APPS/gunicorn" -b 127.0.0.1:8000 -t 120 --pythonpath "$ROOT/tests/incidents/apps" "$@" shop:app \
		2>gunicorn.log &
	master=$!
	await get warm 8000/
	# Each worker is slow at its first request.
	for _ in 1 2 3 4; do
		get warm 8000/sleep/100 4 &
		armed+=($!)
	done
	land
	# shellcheck disable=SC2034
	mapfile -t workers < <(pgrep -P $master)
}

# start_proxy [DIRECTIVE]: nginx on port 8080, in front of port 8000
start_proxy() {
	start_nginx front "server { listen 127.0.0.1:8080; location / { proxy_pass http://127.0.0.1:8000; ${1:-} } }"
	get warm 8080/ 4
}

front_port() {
	if [ "$variant" = nginx ]; then echo 8080; else echo 8000; fi
}

# start_java OPTION...: apps/Shop.java on port 8000
start_java() {
	java "$@" -Xmx256m -XX:TieredStopAtLevel=1 -Dsun.net.httpserver.nodelay=true -cp "$APPS" Shop &
	await get warm 8000/
	get warm 8000/ 60
}

# redis_session NAME FD [HOST]
redis_session() {
	alias_of "$1" redis-cli
	session "$2" "./$1" -h "${3:-127.0.0.1}"
	echo 'SET k v' >&"$2"
	expect $(($2 + 1)) OK
}

# psql_session NAME FD PORT
psql_session() {
	alias_of "$1" "$PG_BIN/psql"
	session "$2" "./$1" -XAt -h 127.0.0.1 -p "$3" -U postgres
	echo "SELECT 'done';" >&"$2"
	expect $(($2 + 1)) 'done'
}

# An incident may define this too. It runs before each variant's recording starts.
before() {
	:
}

# time_span NAME COMMAND...: notes in $OUT/NAME.span when it ran, for the verdicts of a running etapd
time_span() {
	local start=$EPOCHREALTIME
	"${@:2}"
	echo "@$start @$EPOCHREALTIME" >"$OUT/$1.span"
	# As a recorder's end does, this keeps one variant from the next.
	nap 1
}

# Records `measure` once for each "truth" line of the incident, as $OUT/INCIDENT-VARIANT.etap.
record_variants() {
	local variants
	mapfile -t variants < <(awk '$2 == "truth:" { print $3 }' "$ROOT/tests/incidents/$INCIDENT.sh")
	for variant in "${variants[@]}"; do
		before
		if [ -n "${WATCHED:-}" ]; then
			time_span "$INCIDENT-$variant" measure
		else
			capture "$INCIDENT-$variant" measure
		fi
		if [ ${#hogs[@]} != 0 ]; then
			kill "${hogs[@]}"
			wait "${hogs[@]}" || true
		fi
		hogs=()
	done
}
