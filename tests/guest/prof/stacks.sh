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

etapctl label split sh -c './split split 2000' >"$OUT/truth"
./stacks stacks 120
if [ -e "${work}32" ]; then
	cp "${work}32" stacks32
	./stacks32 stacks 120
fi
etapctl label many ./many many "$(scale 50 500)"

# A container: its program and its JIT's map exist only under its own root, and its pid is 1.
mkfifo to from
mkdir private
unshare --mount --pid --fork sh -c "mount -t tmpfs t private && cp $work private/contained &&
	cd private && mount -t tmpfs t /tmp && exec ./contained jit 800" <to >from &
exec 3>to
read -r <from
etapctl flush
exec 3>&-
wait $!

for name in first second; do
	insmod "$KMODS/prof_$name.ko"
	etapctl label $name sh -c "echo 300 >/sys/module/prof_$name/parameters/spin"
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
