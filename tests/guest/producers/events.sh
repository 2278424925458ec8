#!/bin/bash
# SPDX-License-Identifier: MIT
# This kernel takes the programs of the default events, but for messages, which have their own test.
# tags: bpf core also6.1
etap record -o "$OUT/sched.etap" -e sched.switch,sched.waking,task,irq.taken,irq.pulse,stall.thaw,stall.steal \
	-e block,mem.fault,futex,lock.wait,lock.waited,work,ipc.boost,ipc.background -- sched_truth >truth
cp truth "$OUT"
