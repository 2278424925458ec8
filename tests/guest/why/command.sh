#!/bin/bash
# SPDX-License-Identifier: MIT
# A parallel build whose slow job runs beside several quick ones.
# tags: nodebug noarm64 bpftoo
cat >Makefile <<'END'
program: slow.o quick1.o quick2.o quick3.o
	sleep 0.25
slow.o:
	sleep 1.5
quick%.o:
	sleep 0.1$*
END
etap record -q --arguments -o "$OUT/build.etap" -- make -s -j2
etap record -q -e 'task,*.*e?c*,*.*ts' -o "$OUT/plain.etap" -- sleep 0.0123
