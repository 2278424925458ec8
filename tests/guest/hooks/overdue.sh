#!/bin/bash
# SPDX-License-Identifier: MIT
# A timer that is set to a time long past is no evidence that its CPU did not run.
began=$SECONDS
etap enable -q stall.steal timer.timeout
overdue
etapdump -q --json >records
longest=$(((SECONDS - began + 1) * 1000000000))
has records 'timeout'
# A busy host does take CPUs away, but for no longer than the test has run.
for ns in $(grep late_timer records | grep -oP '"ns":\K\d+' || true); do
	between 0 "$ns" $longest "a timer's lateness"
done
