#!/bin/bash
# SPDX-License-Identifier: MIT
# etapd on Go, and on a renamed Python that only its container can see. profile.py judges.
# tags: nomodule nodebug noarm64
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
randomize_addresses
start_daemon --db db

# has_samples COUNT FUNCTION...: of stacks that hold each function
has_samples() {
	etap prof --format folded >stacks 2>/dev/null
	for name in "${@:2}"; do
		awk -v name=";${name}[; ]" -v count="$1" '$0 ~ name { sum += $NF } END { exit sum < count }' stacks || return
	done
}

container=/sys/fs/cgroup/docker/$(printf 'c0ffee%058d' 1)
# Samples have cgroups only once a controller is on, as under systemd.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p "$container" private
cp "$ROOT/tests/runtimes/busy.py" .
(
	echo $BASHPID >"$container/cgroup.procs"
	exec unshare --pid --fork --mount-proc sh -c 'mount -t tmpfs none private &&
		cp /usr/bin/python3 private/shop && PYTHONHOME=/usr exec private/shop -S busy.py'
) &
go-switches &

# The first look waits for enough samples, since each costs a save.
has_sampled() {
	sleep 0.5
	[ "$(status samples)" -gt 900 ]
}
wait_for has_sampled
wait_for has_samples 5 leaf 'second;deflate' main.compute main.clock main.wide runtime.systemstack
etapctl quit
keep db
echo 1 >"$container/cgroup.kill"
kill $!
wait_for rmdir "$container"
rmdir /sys/fs/cgroup/docker
