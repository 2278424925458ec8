#!/bin/bash
# SPDX-License-Identifier: MIT
# Under its systemd unit, etapd names the code of JITs and containers, and shrinks old epochs.
# tags: nomodule nodebug noarm64 full
# timeout: 300
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
[ -x /lib/systemd/systemd ] || skip "systemd is not installed"

if [ "${1:-}" != inside ]; then
	units=/run/systemd/system
	mkdir -p $units
	sed "s#@BINDIR@/etapd#$BUILD/bin/etapd --max-debug 1M --rate 499#
		s/^\[Unit\]/&\nDefaultDependencies=no/" "$ROOT/system/etapd.service" >$units/etapd.service
	printf '[Unit]\nDefaultDependencies=no\n' >$units/nothing.target
	echo "StandardOutput=append:$OUT/log" | sed -i '/^\[Service\]/r /dev/stdin' $units/etapd.service
	container=guest unshare --pid --fork --mount-proc --kill-child /lib/systemd/systemd \
		--unit=nothing.target >/dev/null 2>&1 &
	trap 'kill -9 $!; rm -rf /run/systemd /run/etap /var/lib/etap; cat "$OUT/log"' EXIT
	wait_for test -S /run/systemd/private
	read -r systemd _ </proc/$!/task/$!/children || true
	nsenter --target "$systemd" --pid --mount --wd="$PWD" bash -c \
		". '$ROOT/tests/lib/test.sh'; . '$ROOT/tests/guest/prof/service.sh' inside"
	exit
fi

# An old epoch, with so many free pages that shrinking it needs a temporary database.
old=/var/lib/etap/202601011200.db
install -D -m 644 "$ROOT/tests/fixtures/profile-1/202612250711.db" $old
sqlite3 $old 'UPDATE slices SET start = 1, end = 2; CREATE TABLE ballast AS SELECT zeroblob(4000000);
	INSERT INTO addresses VALUES(0, 0, zeroblob(8000000))'
chown -R etap:etap /var/lib/etap
systemctl start etapd
wait_for etapctl status
has "/proc/$(status pid)/status" 'Seccomp:\s2'

chmod 755 .
cp "$(command -v prof_work)" work
mkfifo to from
mkdir private
objcopy --only-keep-debug work work.debug
objcopy --strip-all --add-gnu-debuglink=work.debug work contained
unshare --mount --pid --fork sh -c 'mount -t tmpfs t private && cp contained work.debug private &&
	cd private && mount -t tmpfs t /tmp && exec ./contained jit 500' <to >from &
exec 3>to
read -r <from
etapctl flush
exec 3>&-
wait $!
etap prof --process contained --format folded >stacks
has stacks 'JS:<b>jitted'
has stacks ';cpu_ns;|;spend;|;main;'

has_shrunk() {
	[ "$(stat -c %s $old)" -lt 6000000 ]
}
wait_for has_shrunk
systemctl stop etapd
equal "$(systemctl show -P Result etapd)" success
lacks "$OUT/log" warning
