#!/bin/bash
# SPDX-License-Identifier: MIT
# One HTTP/2 connection to nginx carries many streams, and gunicorn sleeps 600 ms in one of them.
# burst: six streams start together. steady: quick ones come and go while the slow one is open.
# truth: burst 500 gunicorn:timer -
# truth: steady 500 gunicorn:timer -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn -w 3
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop \
	-keyout key -out cert 2>/dev/null
start_nginx front "server { listen 127.0.0.1:8443 ssl http2; ssl_certificate $PWD/cert;
	ssl_certificate_key $PWD/key; location / { proxy_pass http://127.0.0.1:8000; } }"
alias_of victim curl

measure() {
	local streams=6 sleeps=0,1,600,2,3,4
	if [ "$variant" = steady ]; then
		streams=2 sleeps=0,1,600$(printf ',%s' {25..38})
	fi
	./victim -sk --http2 -o /dev/null --parallel --parallel-max $streams --no-progress-meter \
		"https://127.0.0.1:8443/sleep/{$sleeps}" >/dev/null
}
record_variants
