#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2154
# etapd tells of a hang while it lasts, and gets over other readers, kill -9, a clock step and a full disk.
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"

export LANG=C.UTF-8
screen_has() {
	prints "$1" tmux capture-pane -p
}

mkdir db
mount -t tmpfs -o size=24M,mode=755 db db
start_daemon --no-operations --no-stacks
exits 1 as-user etap why --db "$PWD/db"
has stderr '[Pp]ermission denied'

mkfifo release
exec 7<>release
watch-load unix 1 1 0 <&7 >/dev/null &
hung=$!
tmux new-session -d -x 120 -y 30 as-user -u watcher etap top --interval 200ms
wait_for has_stored c-unix '"outcome":"unanswered"'
wait_for screen_has '^> .*\+ +1  s-unix unix load.sock'
tmux send-keys Enter
wait_for screen_has 'c-unix \([0-9]+\) -> s-unix'
tmux send-keys q q
echo >&7
wait $hung
wait_for has_stored c-unix '"outcome":"answered"|"took_ns":[0-9]'
equal "$(stored --client c-unix | wc -l)" 1 "the verdicts of one request"

# The buffers are shared, and now hold what another reader asked for.
etap record -q --no-operations --no-stacks --payload 64 -o other.etap -- watch-load udp 1 1 300 >/dev/null
secret=$(printf secret | od -An -tx1 | tr -d ' ')
prints "$secret" etapdump other.etap
wait_for has_stored c-udp
for window in db/windows/*; do
	etapdump "$window" >dump
	lacks dump "$secret"
done

kill -9 "$daemon"
wait "$daemon" || true
start_daemon --no-operations --no-stacks
date -s '-1 hour' >/dev/null
head -c 30M /dev/zero >db/filler 2>/dev/null || true
watch-load tcp 1 1 300 >/dev/null
wait_for grep -q 'cannot store verdicts' daemon.log
rm db/filler
wait_for has_stored c-tcp
date -s '+1 hour' >/dev/null
equal "$(stored --since 2h | jq -sc '[.[] | select(.culprit.cause == "timer" or .client.comm == "c-unix")] |
	sort_by(.request) | map(.client.comm)')" '["c-unix","c-udp","c-tcp"]' "the verdicts in order of number"
equal "$(stored --since 10min --client c-tcp)" "" "what is an hour old"
etapctl quit
wait "$daemon"
umount db
