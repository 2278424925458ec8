#!/bin/bash
# SPDX-License-Identifier: MIT
# etap enable, disable, list, info, resize and clear.
# tags: nodebug
buffers_kib() { awk '/make_ring|replace_rings|prepare_cpu/ { sum += $2 } END { print int(sum / 1024) }' /proc/vmallocinfo; }
exits 0 etapdump
has stderr 'no event is on'
etap info --json >stdout
has stdout '"buffer_size":4194304,'
between 256 "$(buffers_kib)" 512 "KiB of buffers before any event was on"
etap enable SCHED:switch,user
between 8192 "$(buffers_kib)" 8448 "KiB of buffers"
etap list --on >on
has on '^sched\.switch +on .*next'
lacks on 'sched\.waking'
stream-flood 1 3
etap list -v user.flood >stdout
has stdout '^ +check +hex'
equal "$(etapdump -q -e user.flood | wc -l)" 3

exits 1 etap enable task sched_switch
has stderr "did you mean 'sched.switch'"
equal "$(etap list --on task)" "" "what a refused command turned on"
exits 2 etap enable
exits 1 as-user etap enable user
has stderr 'group etap'
as-user -u watcher etap disable --all
equal "$(etap list --on user sched)" ""

etap resize 1mib
etap info --json >stdout
has stdout '"buffer_size":1048576,'
exits 0 etapdump
has stdout 'etap\.lost'
etap clear
equal "$(etapdump -q)" ""
exits 2 etap resize 1K
has stderr 128
