#!/bin/bash
# SPDX-License-Identifier: MIT
# etapctl's commands do what they say, only for those who may, and fail clearly. control.py
# judges the samples.
# tags: nomodule nodebug
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
chmod 755 .
cp "$(command -v prof_work)" work

exits 1 etapflush
has stderr 'no daemon is running'
start_daemon_with_clock_moved 1000 --db db --no-stacks
pid=$(status pid)
exits 1 etapd --db db --socket other
has stderr "pid $pid.* already running"

first=$(etapepoch)
second=$(etapctl epoch)
[[ $first =~ ^[0-9]{12}(-2)?$ && -f db/$first.db && -f db/$second.db ]] || fail "$first $second"
[[ ${second:0:12} != "${first:0:12}" || $second =~ -[23]$ ]] || fail "$first, then $second"
between 0 $(($(date +%s) - $(date -ud "${first:0:8} ${first:8:4}" +%s))) 180 "the epoch's age"

exits 7 as-user etapctl label mine sh -c 'id -un; exit 7'
has stdout '^tester$'
etapctl label ours ./work brief 100
as-user etapctl label ours ./work split 200 >/dev/null
exits 127 etapctl label mine ./missing
exits 1 as-user etapquit
has stderr 'permission denied'
exits 1 as-user etapepoch
exits 1 as-user etapctl register "$pid" work
has stderr 'not yours'
install -m 600 work secret
# shellcheck disable=SC2016
exits 1 as-user sh -c 'etapctl register $$ secret'
has stderr 'cannot read secret'
exits 1 as-user etap prof
has stderr 'permission denied'
exits 1 etapctl register $$ /etc/passwd
has stderr 'not an ELF file'
exits 1 etapctl register $$ 0x1000 0x1000 abcd work
has stderr 'has the build id'

# Code that was copied into anonymous memory has names once it is registered.
read -r size address < <(readelf -SW work | sed -n 's/.* \.text  *PROGBITS *\(\w*\) \w* \(\w*\).*/\2 \1/p')
mkfifo to from
./work copied 200 <to >from &
exec 3>to
read -r base <from
etapctl register $! $((base + 0x$address)) "0x$size" 0 work
exec 3>&-
wait $!

# A quit that was given up on must not happen later.
kill -STOP "$pid"
exits 1 etapquit --timeout 1s
has stderr 'does not answer'
kill -CONT "$pid"
etapflush

etapctl label last ./work brief 200 2>/dev/null
kill -TERM "$pid"
wait_for is_gone "$pid"
keep db
exits 1 etapctl status

# Left alone, it starts epochs and removes old ones.
start_daemon --db db --no-stacks --epoch-every 1s --max-size 1
wait_for test ! -e "db/$second.db"
etapquit
equal "$(find db -name '[0-9]*.db' | wc -l)" 3 "epochs kept"
