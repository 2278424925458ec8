#!/bin/bash
# SPDX-License-Identifier: MIT
# The guest is what the other tests take it for.
# tags: core nomodule alsodebug
case $KERNEL in
*-rt | debug) has /proc/version PREEMPT_RT ;;
*) lacks /proc/version PREEMPT_RT ;;
esac
[[ $KERNEL != 6.* ]] || has /proc/version "version ${KERNEL%-rt}\\."
equal "$(as-user id -Gn)" tester
equal "$(as-user -u watcher id -Gn)" "watcher etap"
exits 1 touch /usr/written
ip link add one type veth peer name two
uname -r >"$OUT/release"
