# SPDX-License-Identifier: MIT
# shellcheck shell=dash source=/dev/null disable=SC2154
# In the guest, before a test's command.
. "$job/environment"
# The emulator translates code anew at each new address, which doubles the time to start a program.
[ "${ETAP_TEST_FULL:-}" = 1 ] || echo 0 >/proc/sys/kernel/randomize_va_space
$bb cp "$job/passwd" "$job/group" /.vm/
$bb mount --bind /.vm/passwd /etc/passwd
$bb mount --bind /.vm/group /etc/group
[ ! -e "$KMODS/tcg_guard.ko" ] || $bb insmod "$KMODS/tcg_guard.ko"
[ -z "$load" ] || "$ROOT/tests/vm/bin/load-etap" || complain "etap.ko did not load"
