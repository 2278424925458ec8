#!/bin/bash
# SPDX-License-Identifier: MIT
# Varnish is in front of gunicorn, which sleeps 700 ms for one page, while another client gets cached ones.
# miss: the victim asks for that page. shared: the hog asked first, and the victim waits for the same fetch.
# truth: miss 500 gunicorn:timer -
# truth: shared 400 gunicorn:(timer|queued) cache-.*:(lock|queued)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn -w 2
varnishd -F -j none -n "$PWD/varnish" -a 127.0.0.1:8080 -b 127.0.0.1:8000 -s malloc,8m -l 2m -T none \
	-p thread_pools=1 -p thread_pool_min=10 -p cli_timeout=120 2>varnish.log &
await grep -q 'Child starts' varnish.log
await get warm 8080/

measure() {
	hog get reader 8080/ 1000000
	case $variant in
	miss) get victim 8080/sleep/700 ;;
	shared) behind_hog 8080/sleep/701 8080/sleep/701 ;;
	esac
}
record_variants
