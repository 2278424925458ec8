#!/bin/bash
# SPDX-License-Identifier: MIT
# Scheduler and task events agree with what the kernel tells a parent of its children.
# tags: core bpftoo
etap record -o "$OUT/sched.etap" -e sched.switch -e sched.waking -e task -- sched_truth >truth
cp truth "$OUT"
