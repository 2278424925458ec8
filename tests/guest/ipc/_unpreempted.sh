# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For a test that needs every record of BPF's. A kernel that preempts a thread in a program skips that
# program for the others meanwhile, but threads of one real-time priority never preempt each other.
[[ $KERNEL == 6.1 || $KERNEL == 6.12 ]] || chrt --fifo --pid 1 $$
