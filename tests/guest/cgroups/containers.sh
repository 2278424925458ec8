#!/bin/bash
# SPDX-License-Identifier: MIT
# A real Podman container and a process that moves between cgroups, in a recording and in etapd's database.
# tags: nodebug noarm64 bpftoo
# timeout: 240
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"

mkdir -p /sys/fs/cgroup/{before,after.service} root/usr
ln -s usr/lib usr/lib64 usr/bin root
cp "$(command -v why-plant)" root
mkfifo root/gate
podman --cgroup-manager cgroupfs --storage-driver vfs --events-backend none run --detach --name shop-db \
	--network host --log-driver none --security-opt seccomp=unconfined --volume /usr:/usr:ro \
	--volume "$BUILD/lib:$BUILD/lib:ro" --rootfs "$PWD/root" \
	sh -c 'read -r _ </gate; /why-plant cpu lock; echo >/gate; exec sleep 1000' >"$OUT/id"
trap 'echo 1 >"/sys/fs/cgroup/libpod_parent/libpod-$(<"$OUT/id")/cgroup.kill"' EXIT

work() {
	echo >root/gate
	read -r _ <root/gate
	why-plant runqueue
	why-net moves >/dev/null
}
start_daemon --db db --no-stacks
# shellcheck disable=SC2034
RECORD_OPTIONS=(--sample 99)
capture cgroups work
etapctl quit
keep db
wait_for rmdir /sys/fs/cgroup/{before,after.service}
