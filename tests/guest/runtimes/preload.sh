#!/bin/bash
# SPDX-License-Identifier: MIT
# etap leaks and etap locks on Python. preload.py judges.
# tags: nodebug noarm64
cp "$ROOT/tests/runtimes/hoard.py" .
etap leaks --top 1 -o "$OUT/leaks.etap" -- /usr/bin/python3 -IS hoard.py >leaks
etap locks --top 1 -o "$OUT/locks.etap" -- /usr/bin/python3 -IS hoard.py >locks
