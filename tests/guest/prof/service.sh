#!/bin/bash
# SPDX-License-Identifier: MIT
# Under its systemd unit, etapd labels jobs, names the code of JITs and containers, and shrinks old
# epochs. service.py judges.
# tags: nomodule nodebug noarm64
# shellcheck source=tests/guest/prof/_systemd.sh
. "$ROOT/tests/guest/prof/_systemd.sh"
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
trap 'cat "$OUT/etapd.log"' EXIT

# An epoch of the first release, so large that shrinking it needs a temporary database.
old=/var/lib/etap/202612250711.db
install -D -m 644 "$ROOT/tests/fixtures/profile-1/202612250711.db" $old
sqlite3 $old 'UPDATE slices SET start = 1, end = 2; CREATE TABLE ballast AS SELECT zeroblob(3000000);
	INSERT INTO addresses VALUES(0, 0, zeroblob(3000000))'
chown -R etap:etap /var/lib/etap
systemctl start etapd
wait_for test -S /run/etap/etapd.sock
has "/proc/$(status pid)/status" 'Seccomp:\s2'

chmod 755 .
cp "$(command -v prof_work)" work
as-user etapctl label job ./work brief 200

# A container: its program, its debug file and its JIT's map exist only under its own root, and its
# pid is 1.
mkfifo to from
objcopy --only-keep-debug work work.debug
objcopy --strip-all --remove-section .note.gnu.build-id --add-gnu-debuglink=work.debug work contained
unshare --mount --pid --fork sh -c 'mount -t tmpfs t /mnt && cp contained work.debug /mnt &&
	mount -t tmpfs t /tmp && exec /mnt/contained jit 500' <to >from &
exec 3>to
read -r <from
etapctl flush

has_shrunk() {
	[ "$(stat -c %s $old)" -lt 4000000 ]
}
wait_for has_shrunk
systemctl stop etapd
# Only now, as a sample of its exit would be saved when its debug file has gone.
exec 3>&-
wait $!
equal "$(systemctl show -P Result etapd)" success
lacks "$OUT/etapd.log" warning
cp -r /var/lib/etap "$OUT/db"
