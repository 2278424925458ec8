#!/bin/bash
# SPDX-License-Identifier: MIT
# Fields, spans and counters read back as written: in 64 and 32 bits, and without rseq.
capture() { etap record -o "$OUT/$1.etap" -e user -- "${@:2}" "${ETAP_TEST_SEED:-1}" >"$OUT/$1.truth"; }

capture native probe_fields
capture no-rseq env GLIBC_TUNABLES=glibc.pthread.rseq=0 probe_fields
[ "$KERNEL" = arm64 ] || capture 32-bit probe_fields32
