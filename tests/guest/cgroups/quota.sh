#!/bin/bash
# SPDX-License-Identifier: MIT
# A busy thread below a cgroup with a CPU quota, beside that cgroup's own cpu.stat.
# tags: core nodebug bpftoo
limited=/sys/fs/cgroup/limited
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p $limited/inner
trap 'rmdir $limited/inner $limited' EXIT
echo +cpu >$limited/cgroup.subtree_control
echo 10000 50000 >$limited/cpu.max
# A wider limit that is never reached must not be blamed.
echo 500000 500000 >$limited/inner/cpu.max

cat >spin <<EOF
echo \$\$ >$limited/inner/cgroup.procs
echo \$\$ >$OUT/pid
until [[ \$(<$limited/cpu.stat) =~ nr_throttled\ [0-9][0-9] ]]; do :; done
# Or the move itself could stop the group, while the thread runs on outside it.
echo max >$limited/cpu.max
echo \$\$ >/sys/fs/cgroup/cgroup.procs
EOF
etap record -o "$OUT/quota.etap" -e quota,sched.switch -- taskset 2 bash spin
cp $limited/cpu.stat "$OUT"
stat -c %i $limited >"$OUT/id"
uname -r >"$OUT/release"
