# SPDX-License-Identifier: MIT
"""The lines and calls are those in busy.py and switches.go."""
from etaptest import OUT, equal, rows, run
from runtimes import line_of

PROF = ["etap", "prof", "--db", OUT / "db"]


def stacks(process):
    lines = run(*PROF, "--process", process, "--format", "folded").stdout.splitlines()
    return [(frames.split(";")[1:], int(count)) for frames, count in (line.rsplit(" ", 1) for line in lines)]


def own_calls(frames, names):
    return [name for name in frames if name in names]


# A sample may come while the interpreter links a frame, so a rare one may differ.
right = wrong = 0
for frames, count in stacks("shop"):
    calls = own_calls(frames, ["<module>", "first", "first.<locals>.<lambda>", "leaf", "second"])
    if "leaf" in calls:
        is_right = calls == ["<module>", "first", "first.<locals>.<lambda>", "leaf"] and frames[0] == "_start"
        right, wrong = right + count * is_right, wrong + count * (not is_right)
        assert "_PyEval_EvalFrameDefault" not in frames, frames
    if "deflate" in frames and not frames[0].startswith("[no Python frames: the process had only"):
        equal(calls, ["second"], frames)
        assert frames.index("second") < frames.index("deflate"), frames
assert wrong <= 1 + right / 50 < right, (right, wrong)

lines = rows(*PROF, "--process", "shop", "--by", "line", "--sort", "total", "--json")
for function, comment in [("leaf", "the first thread is here"), ("first", "the first thread calls here"),
                          ("second", "the second thread is here")]:
    row = next(row for row in lines if row["symbol"] == function)
    equal((row["file"].rsplit("/")[-1], row["line"], row["image"]), ("busy.py", line_of("busy.py", comment), "[python]"))

threads = {row["thread"]: row["samples"] for row in rows(*PROF, "--process", "shop", "--by", "thread", "--json")}
in_second = sum(count for frames, count in stacks("shop") if "second" in frames and "deflate" in frames)
equal(set(threads) - {None}, {"packer", "shop"})
assert threads["packer"] >= in_second > 0, (threads, in_second)
containers = {row["container"]: row["samples"] for row in rows(*PROF, "--by", "container", "--json")}
assert containers["c0ffee000000"] >= sum(threads.values()) and containers[None] > 0, containers

go = stacks("go-switches")
for frames, _ in go:
    calls = own_calls(frames, ["runtime.main", "main.main", "main.compute", "main.wide", "main.leaf"])
    if "main.leaf" in calls and "runtime.sigtramp" not in frames and frames[0] != "[cut short]":
        assert calls[:2] == ["runtime.main", "main.main"] and len(calls) == 4, frames
# Before its first instruction a program has no stack, and a starved machine spends long there.
running = [(frames, count) for frames, count in go if any(name.startswith(("main.", "runtime.")) for name in frames)]
cut = [(frames, count) for frames, count in running if frames[0] == "[cut short]"]
assert sum(count for _, count in cut) <= 0.05 * sum(count for _, count in running), cut
assert [frames for frames, _ in go if frames[0] == "runtime.goexit" and "runtime.systemstack" in frames]
