#!/bin/bash
# SPDX-License-Identifier: MIT
# A million open connections: whether all are paired, and what each takes of the kernel's memory.
# tags: guest manual
# vm: --mem 12G
# timeout: 1800
echo 4000000 >/proc/sys/fs/nr_open
echo 4000000 >/proc/sys/fs/file-max
# The guest ends as it is, since closing them all would take as long as opening them.
etap record -q -e position,ipc.socket --ready ready -o "$OUT/million.etap" 2>"$OUT/warnings" &
recorder=$!
wait_for test -s ready
many-connections 1000000 sh -c "etap info --json >'$OUT/info.json'; kill $recorder; exec sleep 3600" &
wait $recorder
