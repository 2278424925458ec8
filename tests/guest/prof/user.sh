#!/bin/bash
# SPDX-License-Identifier: MIT
# Without rights to the machine, etapd samples its user's processes, each once, and says so.
# tags: nomodule nodebug
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
paranoid=/proc/sys/kernel/perf_event_paranoid
usual=$(cat $paranoid)
trap 'echo "$usual" >$paranoid' EXIT
chmod 777 .
cp "$(command -v prof_work)" mine
cp mine others

# Level 3 is Debian's own.
if [ "$usual" -gt 2 ]; then
	exits 1 as-user etapd --db db
	has stderr 'perf_event_paranoid=2'
	[ ! -e db ] || fail 'a daemon that was refused left a database'
fi
# An empty database of the user's does not hide the machine's.
mkdir -p state/etap
exits 1 as-user env XDG_STATE_HOME="$PWD/state" etap prof
has stderr /var/lib/etap
echo 2 >$paranoid
exits 0 as-user etapd --db db --rate 199 --max-debug 1M --no-stacks
has stderr 'only your own processes'
./others brief 200
as-user etapctl label job sh -c './mine split 2600; true' >truth
as-user etapctl quit
read -r seventy _ <truth
expected=$((seventy * 199 / 1000000000))
# A busy host takes samples away from its guest, so the lower bound is a wide one.
between $((expected / 5)) "$(samples seventy --db db --label job)" $((expected * 5 / 4)) samples
equal "$(samples brief --db db)" 0 "samples of another user"

# With too few descriptors for its user's threads, it says so and counts their time as lost.
for _ in $(seq 12); do as-user sleep 100 & done
as-user ./mine brief 100000 &
wait_for prints mine cat /proc/$!/comm
as-user bash -c 'ulimit -n 40 && exec etapd --db few --no-stacks --foreground' 2>log &
has_lost_some() {
	prints '^lost +[1-9]' as-user etapctl status
}
wait_for has_lost_some
has log 'threads are not sampled'
as-user etapctl quit
