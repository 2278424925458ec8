#!/bin/bash
# SPDX-License-Identifier: MIT
# The classic calls give Mach's return values, and an app that starts before the module attaches.
# tags: core nomodule
classic_calls absent &
wait_for test -e waiting
load-etap
etap enable user
wait $!
etapdump >dump
has dump 'user\.early +attached=1'
lacks dump 'attached=0'
etap disable user

classic_calls present >banner
etapdump >/dev/null 2>said
equal "$(head -1 said)" "$(cat banner)" "the banner"
as-user classic_calls refused
