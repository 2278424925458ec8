#!/bin/bash
# SPDX-License-Identifier: MIT
# BPF names threads that were there before, follows renames and moves, and keeps to a pid namespace.
# tags: bpf full noarm64
long=$(printf 'x%.0s' {1..200})
mkdir -p "/sys/fs/cgroup/old/$long" /sys/fs/cgroup/new
trap 'rmdir "/sys/fs/cgroup/old/$long" /sys/fs/cgroup/{old,new}' EXIT
coproc exec python3 -uc '
import sys, threading
def work():
    for line in sys.stdin:
        open("/proc/thread-self/comm", "w").write(line.strip())
        print(threading.get_native_id())
threading.Thread(target=work).start()'
elder=$COPROC_PID
echo "$elder" >"/sys/fs/cgroup/old/$long/cgroup.procs"
# Returns once the thread has left its CPU, to read the next name.
rename() {
	echo "$1" >&"${COPROC[1]}"
	read -r tid <&"${COPROC[0]}"
	wait_for grep -q "^0 " "/proc/$tid/syscall"
}
rename before

recorder=$(etap record --background -q -e sched.switch -o "$OUT/names.etap")
rename before
echo "$elder" >/sys/fs/cgroup/new/cgroup.procs
rename moved
kill "$recorder" "$elder"
wait "$elder" || true
wait_for flock -n "$OUT/names.etap" true
echo "$elder $tid" >"$OUT/ids"

# shellcheck disable=SC2016
unshare --pid --fork --mount-proc etap record -q -e sched.switch,task -o "$OUT/inner.etap" -- \
	sh -c 'echo $$ >"$OUT/inner"; exec sleep 0.1'
