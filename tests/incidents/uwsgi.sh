#!/bin/bash
# SPDX-License-Identifier: MIT
# uWSGI has two workers, behind nginx, and kills one that takes over a second.
# busy: two hogs keep both asleep. harakiri: the victim's own request sleeps until its worker is killed.
# truth: busy 400 uwsgi.*:(queued|timer):hog uwsgi.*:(queued|timer)
# truth: harakiri 900 uwsgi.*:timer -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

uwsgi --plugin python3 --master --processes 2 --socket "$PWD/uwsgi.sock" --harakiri 1 --disable-logging \
	--wsgi-file "$ROOT/tests/incidents/apps/shop.py" --callable app 2>uwsgi.log &
await grep -q 'spawned uWSGI worker 2' uwsgi.log
start_nginx front "server { listen 127.0.0.1:8080;
	location / { include /etc/nginx/uwsgi_params; uwsgi_pass unix:$PWD/uwsgi.sock; } }"
get warm 8080/ 8

measure() {
	if [ "$variant" = harakiri ]; then
		get victim 8080/sleep/9000
		return
	fi
	arm hog1 8080/sleep/700
	arm hog2 8080/sleep/700
	arm victim 8080/
	fire hog1 hog2
	nap 0.1
	fire victim
	land
}
record_variants
