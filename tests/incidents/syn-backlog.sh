#!/bin/bash
# SPDX-License-Identifier: MIT
# Gunicorn's listen queue is full for 300 ms, so a SYN is dropped, and sent again after a second.
# direct: it is the victim's own. nginx: it is that of nginx, on the victim's behalf.
# truth: direct 900 .*:backlog .*:(network|remote)
# truth: nginx 900 .*:backlog .*:(network|remote)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn --backlog 1
start_proxy

measure() {
	arm hog 8000/sleep/400
	arm filler1 8000/
	arm filler2 8000/
	arm victim "$(front_port)/"
	fire hog
	nap 0.1
	fire filler1 filler2
	nap 0.1
	fire victim
	land
}
record_variants
