# SPDX-License-Identifier: MIT
"""Judges the database that stacks.sh left, after the programs in it were deleted."""
import math
import re

from etaptest import KERNEL, OUT, ROOT, equal, rows, run

PROF = ["etap", "prof", "--db", OUT / "db"]


def table(*options):
    return rows(*PROF, "--json", *options)


def count(found, symbol, key="samples"):
    return sum(row[key] for row in found if row["symbol"] == symbol)


def stacks(process, function):
    lines = [line.rsplit(" ", 1) for line in run(*PROF, "--format", "folded").stdout.splitlines()]
    found = [frames.split(";") for frames, _ in lines if frames.startswith(process + ";")]
    found = [frames for frames in found if frames[-2:] == [function, "inlined_loop"]]
    assert found, f"no stack of {process} is in {function}"
    return found


# The program timed its own two halves.
truth = [int(word) for word in (OUT / "truth").read_text().split()]
split = table("--label", "split")
counts = [count(split, name, "total_samples") for name in ("seventy", "thirty")]
share, wanted = counts[0] / sum(counts), truth[0] / sum(truth)
print(f"split: {share:.3f} of {sum(counts)} samples; the program says {wanted:.3f}")
assert 0.1 < sum(counts) / (sum(truth) * 499e-9) < 1.1, counts
# A pause of the virtual CPU adds to the time of one half, but neither to its samples nor to its 7 or 3 parts of the work.
noise = 0.02 + 4 * math.sqrt(0.21 / sum(counts))
assert min(wanted, 0.7) - noise < share < max(wanted, 0.7) + noise

source = (ROOT / "tests/guest/progs/prof_work.c").read_text().splitlines()
hottest = table("--label", "split", "--by", "line")[0]
assert "the hot line" in source[hottest["line"] - 1], hottest
equal(hottest["symbol"], "inlined_loop")
equal(table("--label", "split", "--callers", "seventy")[0]["symbol"], "split")
assert "the hot line" in run(*PROF, "--list", "inlined_loop", "--source-dir", ROOT).stdout

for process in ["stacks"] + ["stacks32"] * (KERNEL != "arm64"):
    for function, caller in [("in_handler", "handler"), ("in_comparison", "comparison"),
                             ("shelf::tidy", "stacks"), ("shop::Cart<int>::total", "stacks")]:
        for frames in stacks(process, function):
            equal(frames[-4], caller, frames)
            # A 32-bit program enters the kernel through a vDSO that we have no copy of.
            if (process, function) != ("stacks32", "in_handler"):
                assert frames[1] == "_start" and "main" in frames, frames
    for frames in stacks(process, "too_deep"):
        equal(frames[1], "[cut short]", frames)

many = table("--label", "many")
print(f"brief processes: {many[0]['unresolved']} of {many[0]['all_samples']} samples unresolved")
assert count(many, "brief") > 0
assert not [row for row in many if row["symbol"] == "[unknown]" and row["image"].endswith("many")]
assert sum(row["samples"] for row in many if row["image"] == "[unknown]") <= many[0]["all_samples"] / 50
assert count(many, "load_elf_binary", "total_samples") > 0

for name, other in [("first", "second"), ("second", "first")]:
    found = table("--label", name)
    mine = [row for row in found if row["symbol"] == name + "_spinner"]
    equal([row["image"] for row in mine], [f"[prof_{name}]"])
    equal(count(found, other + "_spinner"), 0)

assert count(table("--process", "spinning_thread"), "second_spinner") > 0, table("--by", "process")
interrupts = table("--process", "[interrupts]")
assert count(interrupts, "second_spinner") > 0, table("--by", "process")
assert not [row for row in interrupts if row["samples"] and re.search("halt|_idle", row["symbol"])
            and row["percent"] > 10], interrupts[:3]
