#!/bin/bash
# SPDX-License-Identifier: MIT
# The victim arrives during a full collection by the serial collector, the JVM's choice on small machines.
# truth: gc 100 .*:gc: VM.Thread
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_java -XX:+UseSerialGC

measure() {
	behind_hog 8000/gc 8000/
}
record_variants
