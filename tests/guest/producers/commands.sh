#!/bin/bash
# SPDX-License-Identifier: MIT
# Each command works with BPF, or says that it needs the module. --producer wins over the environment.
# tags: bpf full
unset ETAP_PRODUCER
prints '^producer +bpf' etap info
prints '^sched.switch ' etap list sched
exits 0 etap doctor --attach
has stdout '^module +limited'
has stdout '^producer +ok +BPF traces'
exits 1 as-user etap doctor
has stdout '^producer +failed .*needs root'
exits 1 as-user etap record -o /tmp/no.etap -- true
has stderr 'BPF needs root'
setpriv --reuid 65534 --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon \
	etap record -e task,lock.wait -o /tmp/capable.etap -- true
prints 'true +task.exec' etapdump /tmp/capable.etap

for command in dump 'record --snapshot' 'record -e user -- true' 'record -e heap -- true' 'record -e mem.malloc -- true' \
	'record --payload 8 -- true' 'leaks -- true'; do
	# shellcheck disable=SC2086
	exits 1 etap $command
	has stderr 'needs the module, but'
	equal "$(wc -l <stderr)" 1 "the lines of '$command'"
done
exits 1 etap record -e sched.swich -- true
has stderr "did you mean 'sched.switch'"
exits 2 etap record --producer ebpf -- true
ETAP_PRODUCER=ebpf exits 2 etap record -- true

prints 'true +task.exec' etap dump -f -e task -- true
exits 0 etap stat -e syscall.getpriority -- perl -e 'getpriority 0, 0 for 1 .. 1234'
has stdout '^ +1,234 .* syscall.getpriority'
etap record -q -e task --tracepoint sched:sched_process_exec -- true
prints 'true .*sched_process_exec' etapdump trace.etap
exits 0 etap spy --mach-msg user -- sh -c 'echo hello | cat'
has stdout 'sh.*cat'
# shellcheck disable=SC2016
exits 0 etap locks --all -- python3 -c '
import threading, time
lock = threading.Lock()
lock.acquire()
threading.Thread(target=lock.acquire).start()
time.sleep(0.3)
lock.release()'
has stdout futex
has stderr 'only the module has lock.held'

load-etap
prints '^producer +module' etap info
ETAP_PRODUCER=module etap record -q --producer bpf -e task -- true
prints '^producer +bpf' etap info trace.etap
etap record -q -e task -- true
prints '^producer +module' etap info trace.etap
exits 1 etap leaks --producer bpf -- true
has stderr 'BPF was asked for'
