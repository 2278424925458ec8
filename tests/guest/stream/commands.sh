#!/bin/bash
# SPDX-License-Identifier: MIT
# Each reader records a COMMAND by itself, for the user behind sudo, and also in a time namespace.
# tags: full nodebug noarm64
export SUDO_UID=1234 SUDO_GID=5678
belongs_to_invoker() {
	equal "$(stat -c '%u:%g %a' "$1")" "1234:5678 600" "the owner and mode of $1"
}

# The command's output must not mix with the answer.
exits 7 etap why --json -- sh -c 'echo chatter; why-plant timer; exit 7' secret-token
has stderr chatter
cp stdout "$OUT/plain.json"
belongs_to_invoker trace.etap
exits 0 etap info --json trace.etap
lacks stdout secret-token

exits 0 etap prof -o flame.html -- bash -c 'while ((SECONDS < 2)); do :; done'
has flame.html 'Only the command bash'
belongs_to_invoker flame.html

etap record -q -e user -o ready.etap --ready ready -- true
belongs_to_invoker ready

for offset in 1000 -2; do
	unshare --time --fork --monotonic $offset etap why --json -- why-plant timer >"$OUT/$offset.json"
	cp trace.etap "$OUT/$offset.etap"
done

# What etap locks has saved survives a kill, and a full disk.
etap locks -o killed.etap >/dev/null 2>watching &
wait_for grep -q watching watching
odd_locks rust
wait_for prints 'futex\.wait' etapdump -q killed.etap 2>/dev/null
kill -KILL $!
wait $! 2>/dev/null || true
prints 'futex\.wait' etapdump -q killed.etap 2>/dev/null

mkdir small
mount -t tmpfs -o size=64k none small
trap 'umount small' EXIT
# shellcheck disable=SC2016
etap locks -o small/full.etap -- perl -e 'pipe R, W; syswrite W, 1 and sysread R, $_, 1 for 1 .. 20000' \
	>/dev/null 2>filling || true
has filling 'nearly full'
prints '^records +[0-9]' etap info small/full.etap 2>/dev/null
