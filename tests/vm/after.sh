# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2154
# In the guest, after a test's command: checks what it left behind.
tries=100
while [ -d /sys/module/etap ] && ! $bb rmmod etap 2>/dev/null; do
	tries=$((tries - 1))
	[ $tries -gt 0 ] || { complain "etap.ko does not unload" && break; }
	$bb usleep 100000
done

# kmemleak reports an object once it is 5 s old and two scans found it unchanged.
leaks=/sys/kernel/debug/kmemleak
if [ -e $leaks ] && [ -n "$scan" ]; then
	$bb sleep 5 &
	echo scan >$leaks
	wait
	echo scan >$leaks
	$bb cat $leaks >/dev/console
fi
