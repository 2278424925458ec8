#!/bin/bash
# SPDX-License-Identifier: MIT
# The library's half of an event on the real processor, beside a bare counter read and LTTng-UST.
least() { for _ in 1 2 3 4 5; do "$@"; done | sort -g | sed -n 1p; }

ours=$(least stand_in event 10000000)
counter=$(least stand_in counter 10000000)
row "library's half of an event, to a stand-in page, natively" ns "$ours" "counter read" "$counter" \
	"<=$(awk "BEGIN { printf \"%.1f\", $counter * 1.5 }")"

# Root's session daemon is the machine's own, so this one runs as nobody, with a home of its own.
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cp "$(command -v lttng_cost)" "$home"
as=(env "HOME=$home" "LTTNG_HOME=$home")
if [ "$(id -u)" = 0 ]; then
	chown nobody "$home"
	as=(setpriv --reuid nobody --regid nogroup --clear-groups "${as[@]}")
fi
cd "$home" || exit
"${as[@]}" lttng-sessiond --no-kernel --quiet &
daemon=$!
trap 'kill $daemon; wait; rm -rf "$home"' EXIT
wait_for "${as[@]}" lttng --no-sessiond create bench --snapshot --output "$home/out" >/dev/null 2>&1
"${as[@]}" lttng enable-event --userspace bench:event >/dev/null
"${as[@]}" lttng start >/dev/null
row "the same" ns "$ours" LTTng-UST "$(least "${as[@]}" ./lttng_cost event 1000000)"
