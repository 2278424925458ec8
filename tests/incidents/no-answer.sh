#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker hangs in flock() on a file that cron-job never unlocks.
# giveup: the victim hangs up after 800 ms. gateway: nginx answers 504. open: it still waits at the end.
# truth: giveup 700 cron-job:|gunicorn:lock gunicorn:(?!timer|cpu)
# truth: gateway 600 cron-job:|gunicorn:lock gunicorn:(?!timer|cpu)
# truth: open 600 cron-job:|gunicorn:lock gunicorn:(?!timer|cpu)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

alias_of cron-job sleep
flock -F lock ./cron-job 600 &
start_gunicorn -w 4
start_proxy 'proxy_read_timeout 700ms;'

measure() {
	case $variant in
	giveup) get victim 8000/locked 1 800 ;;
	gateway) get victim 8080/locked ;;
	open)
		arm victim 8000/locked
		fire victim
		nap 0.8
		;;
	esac
}
record_variants
