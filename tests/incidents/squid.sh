#!/bin/bash
# SPDX-License-Identifier: MIT
# Squid is in front of gunicorn, while another client gets quick pages through it.
# giveup: gunicorn waits for a file that cron-job has locked, and the victim gives up.
# neighbour: a real-time process takes Squid's CPU.
# truth: giveup 700 cron-job:|gunicorn:lock gunicorn:(?!timer|cpu)
# truth: neighbour 300 spinner:runqueue squid:runqueue
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

alias_of cron-job sleep
alias_of spinner awk
flock -F lock ./cron-job 600 &
start_gunicorn -w 3
cat >squid.conf <<-CONF
	http_port 127.0.0.1:8080 accel
	cache_peer 127.0.0.1 parent 8000 0 no-query originserver no-digest no-netdb-exchange
	never_direct allow all
	http_access allow all
	cache deny all
	access_log none
	cache_log $PWD/squid.log
	pid_filename none
	pinger_enable off
	dns_nameservers 127.0.0.1
	visible_hostname shop
	cache_effective_user tester
CONF
taskset 2 squid -N -f squid.conf &
await get warm 8080/

measure() {
	load 8080/sleep/20 1
	if [ "$variant" = giveup ]; then
		get victim 8080/locked 1 800
		return
	fi
	arm victim 8080/
	taskset -p 1 "${pid_of[victim]}"
	taskset -p 1 $$
	taskset 2 chrt -f 1 ./spinner 'BEGIN { while (1) i++ }' &
	nap 0.2
	fire victim
	nap 0.5
	kill $!
	land
}
record_variants
