#!/bin/bash
# SPDX-License-Identifier: MIT
# While one file system hangs, etapd samples, names and saves all else. hung.py judges.
# tags: full nomodule nodebug
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
cp "$(command -v prof_work)" work
mkdir remote
modprobe fuse
prof_fuse remote work &
server=$!
trap 'kill -9 $server; umount -l remote' EXIT
wait_for test -e remote/early
start_daemon --db db --rate 499

# The daemon has one of the programs open when the hang begins, and has yet to open the other.
etapctl label before remote/early brief 100
mkfifo to from
remote/late copied 60000 <to >from &
exec 3>to
read -r <from
etapctl flush
remote/early brief 100
etapctl status >/dev/null
kill -STOP $server
echo >&3
etapctl label during ./work split 600 >"$OUT/truth"
etapctl flush --timeout 60s
keep db

kill -CONT $server
has_names_again() {
	etapctl label after remote/early brief 100
	[ "$(samples brief --label after)" -gt 0 ]
}
wait_for has_names_again
etapctl quit
