#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker looks a name up, and the DNS server never answers.
# load: the other workers serve quick requests meanwhile.
# truth: quiet 800 .*:network .*:remote
# truth: load 800 .*:network .*:remote
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

route_to_nowhere
use_name_server 192.0.2.53
start_gunicorn -w 2

measure() {
	[ "$variant" = quiet ] || load 8000/ 1
	get victim 8000/resolve
}
record_variants
