#!/bin/bash
# SPDX-License-Identifier: MIT
# etap_trace_thread decides whose kernel events are recorded. With all off, no hook is left.
classic_calls flags
etapdump --json >"$OUT/dump"
etap disable '*'
unhooked() { prints '^hooks attached +0' etap info; }
wait_for unhooked
