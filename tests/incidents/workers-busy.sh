#!/bin/bash
# SPDX-License-Identifier: MIT
# Both of gunicorn's workers sleep for two hogs, so the victim's connection lies in the listen queue.
# direct: all talk to gunicorn. nginx: all go through nginx.
# truth: direct 400 gunicorn:(queued|timer):hog gunicorn:(queued|timer)
# truth: nginx 400 gunicorn:(queued|timer):hog gunicorn:(queued|timer)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn -w 2
start_proxy

measure() {
	arm hog1 "$(front_port)/sleep/700"
	arm hog2 "$(front_port)/sleep/700"
	arm victim "$(front_port)/"
	fire hog1
	nap 0.05
	fire hog2
	nap 0.1
	fire victim
	land
}
record_variants
