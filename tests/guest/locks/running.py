# SPDX-License-Identifier: MIT
"""The names are those in odd_locks.c."""
import re

from etaptest import OUT, equal, rows

dead = int((OUT / "dead").read_text())
report = (OUT / "report").read_text()
assert re.search(r"DEADLOCK:\n(  .* waits for \w+_lock in odd_locks .*, held by .*\n){2}\n", report), report

found = {(row["pid"] == dead, row["name"]): row for row in rows("etap", "locks", "--json", OUT / "running.etap") if row["pid"]}
for key, waiter, holder in ((True, "first_lock"), "backwards", "odd_locks"), ((True, "second_lock"), "odd_locks", "backwards"):
    row = found[key]
    equal((row["deadlock"], row["waits"], row["unfinished"], row["begun_before"]), (True, 1, 1, 1), key)
    equal((row["sites"][0]["comm"], row["holders"][0]["comm"]), (waiter, holder), key)
equal(found[True, "first_lock"]["sites"][0]["caller"]["function"], "lock_backwards")

ended = found[False, "first_lock"]
equal((ended["deadlock"], ended["waits"], ended["begun_before"], ended["unfinished"]), (False, 1, 1, 0))
assert ended["waited_ns"] < found[True, "first_lock"]["waited_ns"], found
