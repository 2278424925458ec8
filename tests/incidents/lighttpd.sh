#!/bin/bash
# SPDX-License-Identifier: MIT
# lighttpd runs a CGI script, while another client fetches a static page.
# sleep: the script runs sleep. compute: it runs a pipeline whose first program computes. lock: it waits for flock.
# truth: sleep 500 sleep:timer -
# truth: compute 300 cruncher:cpu -
# truth: lock 400 (cron-job|flock):(timer|lock) -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

alias_of cruncher awk
alias_of cron-job sleep
echo ok >index.html
cat >job <<-'SCRIPT'
	#!/bin/sh
	case $QUERY_STRING in
	sleep) sleep 0.7 ;;
	compute) ./cruncher 'BEGIN { while (i < 1500000) i++; print i }' | cat >/dev/null ;;
	lock) flock lock true ;;
	esac
	printf 'Content-Length: 2\r\n\r\nok'
SCRIPT
chmod +x job
cat >lighttpd.conf <<-CONF
	server.modules = ("mod_cgi")
	server.bind = "127.0.0.1"
	server.port = 8080
	server.document-root = "$PWD"
	cgi.assign = ("job" => "")
CONF
lighttpd -D -f lighttpd.conf 2>lighttpd.log &
await get warm 8080/job

measure() {
	load 8080/index.html 1
	arm victim "8080/job?$variant"
	if [ "$variant" = lock ]; then
		flock -F lock ./cron-job 0.9 &
		nap 0.2
	fi
	fire victim
	land
}
record_variants
