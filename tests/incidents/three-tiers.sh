#!/bin/bash
# SPDX-License-Identifier: MIT
# HAProxy calls gunicorn, which calls PostgreSQL, where the victim's query burns 600 ms of CPU.
# load: two more connections send quick requests through the same tiers.
# truth: quiet 500 postgres:cpu -
# truth: load 500 postgres:cpu -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_postgres
SHOP_DATABASE=1 start_gunicorn -w 3
cat >haproxy.cfg <<-CONF
	global
	  maxconn 100
	listen web
	  mode http
	  timeout connect 5s
	  timeout client 30s
	  timeout server 30s
	  bind 127.0.0.1:8080
	  server app 127.0.0.1:8000
CONF
haproxy -db -f haproxy.cfg &
await get warm 8080/

measure() {
	[ "$variant" = quiet ] || load 8080/query/0 2
	get victim 8080/query/600
}
record_variants
