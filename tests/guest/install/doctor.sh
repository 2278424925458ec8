#!/bin/bash
# SPDX-License-Identifier: MIT
# The doctor names each cause and its remedy, and the processes that hold the module.
# tags: nomodule

# says STATUS REGEX [RUNNER]...
says() {
	exits "$1" "${@:3}" etap doctor
	has stdout "$2"
}

# A scratch /lib/modules and /sys/module stand in for installations and for Secure Boot.
unloaded() {
	local folder
	folder=/lib/modules/$(uname -r)/updates/dkms
	mount -t tmpfs modules /lib/modules/
	cp "$BUILD/bin/etap" .
	PATH=$PWD:$PATH
	says 1 '^module +failed +the etap module is not installed'
	has stdout "install linux-headers-$(uname -r | tr + .)"
	has stdout '^profiler +ok'
	install -D /dev/null /lib/modules/5.10.0-old/updates/dkms/etap.ko
	says 1 'built for another kernel, 5.10.0-old'
	has stdout 'dpkg-reconfigure etap-dkms'
	install -D /dev/null "$folder/etap.ko.xz"
	says 1 "run 'modprobe etap'"
	mount -t tmpfs parameters /sys/module
	install -D <(echo Y) /sys/module/module/parameters/sig_enforce
	says 1 'Secure Boot'
	has stdout mokutil
}
unshare --mount bash -ec "$(declare -f); unloaded"

load-etap
says 0 '^unload +ok +nothing holds'
lacks stdout 'failed|^(profiler|symbols|bpf|clock) +limited'
says 1 '^tracing +failed .*permission denied' as-user
has stdout 'join the group etap'
has stdout '^probes +ok'
has stdout '^symbols +limited'
says 0 '^tracing +ok' as-user -u watcher
says 1 'pass the device in' unshare --mount sh -c 'mount -t tmpfs dev /dev && exec "$@"' sh

exits 0 etap doctor --attach
has stdout '^events +(ok +all [0-9]+ kernel events attach|limited .*unavailable: [a-z])'
# The hooks that follow threads go at the module's next tick.
wait_for prints '^hooks attached +0' etap info

sleep 1000 3</dev/etap-ctl &
reader=$!
hold-mapping ready &
mapper=$!
wait_for test -e ready
wait_for grep -qx sleep /proc/$reader/comm
exits 1 rmmod etap
equal "$(etap doctor --json | jq -r '.processes[] | "\(.pid) \(.use)"' | xargs)" "$reader traces $mapper probes"
says 0 "$mapper odd.x1b"
says 0 'only root can inspect' as-user -u watcher
kill $reader $mapper
wait
rmmod etap
