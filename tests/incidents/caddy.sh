#!/bin/bash
# SPDX-License-Identifier: MIT
# Caddy, in Go, is a proxy to gunicorn, while another client keeps both busy with quick requests.
# upstream: gunicorn computes for the victim. stopped: Caddy gets SIGSTOP. quota: Caddy has a tenth of a CPU.
# truth: upstream 400 gunicorn:cpu gunicorn:
# truth: stopped 400 caddy:frozen -
# truth: quota 100 caddy:quota -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn -w 2
HOME=$PWD caddy reverse-proxy --from http://:8080 --to 127.0.0.1:8000 2>caddy.log &
caddy=$!
await get warm 8080/
get warm 8080/ 20

measure() {
	load 8080/sleep/10 1
	case $variant in
	upstream) get victim 8080/compute/500 ;;
	stopped)
		arm victim 8080/
		kill -STOP $caddy
		fire victim
		nap 0.6
		kill -CONT $caddy
		land
		;;
	quota)
		confine proxy $caddy
		set_limit proxy cpu.max '2000 200000'
		get victim 8080/ 4
		set_limit proxy cpu.max max
		;;
	esac
}
record_variants
