# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# An etapd that watches, with its database in ./db, and what it has stored.
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

# start_daemon [OPTION]...: sets $daemon. Under emulation, explaining takes more than the usual budget.
start_daemon() {
	etapd --foreground --over 200ms --budget 100% --rate 0 --db "$PWD/db" "$@" 2>>daemon.log &
	# shellcheck disable=SC2034
	daemon=$!
	wait_for is_watching
}

is_watching() {
	prints '^watching +yes' etapctl status 2>/dev/null
}

stored() {
	etap why --db "$PWD/db" --json "$@" 2>/dev/null
}

# has_stored CLIENT [REGEX]
has_stored() {
	prints "${2:-\"provisional\":false}" stored --client "$1"
}
