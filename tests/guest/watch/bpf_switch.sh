#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2154
# With BPF, a hang is told of while it lasts; `etap off` detaches every tool; etapd follows the module's coming and going.
# tags: bpf full
# timeout: 300
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"

export ETAP_PRODUCER=auto LANG=C.UTF-8
uses() { prints "^producer +$1" etapctl status; }
links() { find /proc/[0-9]*/fd -lname '*bpf_link' 2>/dev/null | wc -l; }
screen_has() { prints "$1" tmux capture-pane -p; }

start_daemon --no-operations --no-stacks
uses bpf
mkfifo release
exec 7<>release
for kind in tcp unix; do
	watch-load $kind 1 1 0 <&7 >/dev/null &
	wait_for has_stored c-$kind '"outcome":"unanswered"'
	echo >&7
	wait $!
	wait_for has_stored c-$kind '"outcome":"answered"|"took_ns":[0-9]'
done

etap record -q --ready ready -e task.exec -o cut.etap 2>recorder.log &
wait_for test -s ready
exits 0 etap off
has stderr 'no hook is attached'
exits 1 wait $!
has recorder.log 'switched off'
equal "$(links || true)" 0 "the BPF programs that are attached"

etap why --over 200ms --no-operations --no-stacks -- watch-load udp 5 5 300 >answer
has answer 's-udp.*(slept|timer)'

tmux new-session -d -x 120 -y 30 etap top --over 200ms --interval 200ms
wait_for screen_has 'watching by itself'
watch-load anew 5 5 300 >/dev/null
wait_for screen_has '^> .*s-anew tcp :7001.*timer'
tmux send-keys q

etap on
wait_for uses bpf
load-etap
wait_for uses module
watch-load udp 1 1 300 >/dev/null
wait_for has_stored c-udp

etap off
rmmod etap
etap on
wait_for uses bpf
watch-load anew 1 1 300 >/dev/null
wait_for has_stored c-anew
etapctl quit
wait "$daemon"
