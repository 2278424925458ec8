#!/bin/bash
# SPDX-License-Identifier: MIT
# A first `etap why`, with no module, no option, and the kernel locked down for integrity.
# tags: bpf
# Nothing undoes the lockdown, so the next line gives this test a boot of its own.
# vm: --cpus 2
mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
echo integrity >/sys/kernel/security/lockdown
exits 1 load-etap

unset ETAP_PRODUCER
etap why --json -- sh -c 'sched_truth >truth' >"$OUT/why.json" 2>"$OUT/stderr"
cp truth "$OUT"
mv trace.etap "$OUT/sched.etap"
