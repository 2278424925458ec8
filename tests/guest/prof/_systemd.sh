# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs the rest of the test beside a real systemd, whose only services are the packaged ones.
# Their configuration file is /run/etapd.conf, and is empty at first.
[ -x /lib/systemd/systemd ] || skip "systemd is not installed"

# It runs as process 1 of new namespaces. A cgroup of its own keeps it from rearranging the runner's.
become_systemd() {
	local cgroup unit units=/run/units
	cgroup=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/systemd
	mkdir -p "$cgroup"
	echo 0 >"$cgroup/cgroup.procs"
	mount -t tmpfs -o mode=755 run /run
	mount -t tmpfs -o mode=755 state /var/lib
	mkdir $units
	printf '[Unit]\nDefaultDependencies=no\n' >$units/nothing.target
	touch /run/etapd.conf
	for unit in etapd etapd-publish; do
		sed -e "s#@BINDIR@/etapd #&--max-debug 1M --rate 199 #" -e "s#@BINDIR@#$BUILD/bin#" \
			-e 's#/etc/etap/#/run/#' -e 's/^\[Unit\]/&\nDefaultDependencies=no/' \
			-e "s#^\[Service\]#&\nStandardOutput=append:$OUT/$unit.log#" \
			"$ROOT/system/$unit.service" >$units/$unit.service
	done
	container=guest SYSTEMD_UNIT_PATH=$units SYSTEMD_GENERATOR_PATH=/nowhere \
		SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/nowhere exec /lib/systemd/systemd --unit=nothing.target
}

systemd_listens() {
	read -r systemd _ <"/proc/$1/task/$1/children" || true
	[ -S "/proc/$systemd/root/run/systemd/private" ]
}

if [ -z "${BESIDE_SYSTEMD:-}" ]; then
	unshare --pid --uts --fork --mount-proc bash -ec "$(declare -f become_systemd); become_systemd" &
	wait_for systemd_listens $!
	# shellcheck disable=SC2016
	BESIDE_SYSTEMD=1 exec nsenter --target "$systemd" --pid --mount \
		bash -c '. "$ROOT/tests/lib/test.sh"; cd "$1"; . "$0"' "$0" "$PWD"
fi
