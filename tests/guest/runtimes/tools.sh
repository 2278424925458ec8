#!/bin/bash
# SPDX-License-Identifier: MIT
# etap leaks, etap locks and the stack of a waiting thread, on Python. tools.py judges.
# tags: full nodebug noarm64
cp "$ROOT/tests/runtimes/hoard.py" .
etap leaks --top 1 -o "$OUT/leaks.etap" -- /usr/bin/python3 -IS hoard.py >/dev/null
etap locks --top 1 -o "$OUT/locks.etap" -- /usr/bin/python3 -IS hoard.py >/dev/null

/usr/bin/python3 -IS -c $'import posix, time\ndef nap():\n posix.write(1, b"x")\n time.sleep(1000)\nnap()' >napping &
wait_for test -s napping
wait_for grep -q nanosleep /proc/$!/wchan
sleep 0.1
etap record -q -d 0.1 -p $! -o "$OUT/waiting.etap"
