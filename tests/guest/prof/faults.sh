#!/bin/bash
# SPDX-License-Identifier: MIT
# A full disk, a damaged epoch, a CPU that comes and goes, and kill -9 lose nothing that was saved.
# faults.py judges the copies of the database.
# tags: full nomodule nodebug
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
cp "$(command -v prof_work)" work
mkdir db
mount -t tmpfs -o size=4M tmpfs db
trap 'umount -l db' EXIT
start_daemon_with_clock_moved -5 --db db --no-stacks

./work brief 300
cat /dev/zero >db/filler 2>/dev/null || true
exits 1 etapctl flush
has stderr 'disk is full|No space'
exits 1 etapctl quit
etapctl label later ./work split 200 >/dev/null
rm db/filler
etapctl flush
keep after-full-disk

spoilt=$(etapctl epoch)
printf '%9000s' spoilt >"db/$spoilt.db"
etapctl label after ./work split 200 >/dev/null
# The second waits for the shrinking that follows a new epoch, which must not be copied half done.
etapctl flush
etapctl flush
keep after-damage
rm "db/$spoilt.db"

samples_on_cpu1() {
	taskset -c 1 etapctl label back ./work brief 200
	[ "$(samples brief --label back 2>/dev/null)" -gt 0 ]
}
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
wait_for samples_on_cpu1

# Stopped on a full disk, it has kept room for its last samples. Without that room, it counts them.
for room in kept taken; do
	[ $room = kept ] || start_daemon --db db --no-stacks
	pid=$(status pid)
	etapctl label $room ./work brief 200 2>/dev/null
	[ $room = kept ] || : >db/etapd.lock
	cat /dev/zero >db/filler 2>/dev/null || true
	kill -TERM "$pid"
	wait_for is_gone "$pid"
	rm db/filler
done
keep after-stops

# unit/prof_database kills the saving alone; this kills the whole daemon.
# Each start adds an epoch, and a hundred of them do not fit on the small disk.
mount -o remount,size=64M db
touch rounds
RANDOM=${ETAP_TEST_SEED:-1}
for round in $(seq "$(scale 0 100 0)"); do
	start_daemon --db db --no-stacks
	pid=$(status pid)
	etapctl label "round$round" ./work brief 200 2>/dev/null
	confirmed=$(samples brief --label "round$round" 2>/dev/null)
	between 1 "$confirmed" 100 "confirmed samples"
	echo "round$round $confirmed" >>rounds
	while etapctl flush 2>/dev/null; do :; done &
	sleep "0.$((RANDOM % 4))$((RANDOM % 10))"
	kill -9 "$pid"
	wait $!
done
while read -r label confirmed; do
	equal "$(samples brief --db db --label "$label" 2>stderr)" "$confirmed" "samples of $label"
	lacks stderr warning
done <rounds
