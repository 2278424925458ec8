#!/bin/bash
# SPDX-License-Identifier: MIT
# etapd, without the module, names and unwinds programs of every kind. stacks.py judges.
# tags: nomodule nodebug
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
randomize_addresses
work=$(command -v prof_work)
for name in split stacks many; do cp "$work" $name; done
start_daemon --db db --rate 499

etapctl label split sh -c "./split split $(scale 1000 4000)" >"$OUT/truth"
./stacks stacks 120
if [ -e "${work}32" ]; then
	cp "${work}32" stacks32
	./stacks32 stacks 120
fi
etapctl label many ./many many "$(scale 25 500)"

for name in first second; do
	insmod "$KMODS/prof_$name.ko"
	etapctl label $name sh -c "echo 150 >/sys/module/prof_$name/parameters/spin"
	if [ $name = second ]; then
		echo 100 >/sys/module/prof_$name/parameters/thread
		echo 150 >/sys/module/prof_$name/parameters/softirq
	fi
	etapctl status >/dev/null
	rmmod prof_$name
done

rm split stacks many
etapctl quit
cp -r db "$OUT"
