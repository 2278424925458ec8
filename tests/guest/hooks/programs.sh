#!/bin/bash
# SPDX-License-Identifier: MIT
# etap hook as a user meets it, and the two examples.
# tags: alsonewest nodebug
bpf=$BUILD/tests/bpf
hooks_attached() { etap info --json | sed 's/.*"hooks": *\([0-9]*\).*/\1/'; }
none_attached() { [ "$(hooks_attached)" = 0 ]; }

exits 1 etap hook "$bpf/refused.bpf.o" -- touch ran
has stderr 'verifier refused the program on_malloc'
has stderr '\*unchecked \+= 1'
has stderr "invalid mem access 'map_value_or_null'"
[ ! -e ran ] || fail "the command ran"
exits 1 as-user -u watcher etap hook "$bpf/slabs.bpf.o"
has stderr 'run as root'
exits 1 etap stat -e syscall.opnat
has stderr 'syscall\.openat'

insmod "$KMODS/hookload.ko"
trap 'rmmod hookload counthooks 2>/dev/null || true' EXIT
exits 3 etap hook --top 1000 "$bpf/slabs.bpf.o" -- sh -c 'echo objects 4 >/proc/hookload; exit 3'
has stdout "^  \{name=hookload_pool\}: $((16 * 328))$"
has stdout '^  known_timer_fires \[hookload\]: 4$'

etap hook --json "$bpf/verdict.bpf.o" -- \
	etap stat --json -e mem.malloc -- sh -c 'echo objects 1 >/proc/hookload' >stdout 2>stderr
has stdout "\"event\":\"mem.malloc\",\"object\":null,\"count\":8,.*\"sum\":$((8 * 1237)),"
has stdout '^\{"map":"debts","key":1237,"value":-8\}$'
has stderr 'the map debts is full'

# An app's spans are counted from records, beside the kernel's totals, and both end with the tool.
etap stat --json -I 1h -e 'user,syscall.getppid' -- waits spans >stdout
has stdout '"event":"user.nap","object":null,"count":3,.*"unit":"ns",.*"source":"records"'
has stdout '"event":"syscall.getppid",.*"source":"totals"'

insmod "$KMODS/counthooks.ko"
hookwork 1 >/dev/null
cat /proc/counthooks >counts
equal "$(grep -cE ' [1-9][0-9]*$' counts)" 12 "the example's hooks that fired"
rmmod counthooks

# Hooks are replaced while they run, and the last is left for the unloading to remove.
(until [ -e stop ]; do echo flood 200 >/proc/hookload; done) &
echo "swap $(scale 20 500)" >/proc/hookload
touch stop
wait
has /proc/hookload '^is stray 0$'
has /proc/hookload '^is swapped_hits [1-9]'
rmmod hookload
wait_for none_attached
