# SPDX-License-Identifier: MIT
# tags: manual
# timeout: 1800
"""Whether etapd agrees with py-spy and perf on one run of each runtime, and how many samples it names."""
import os
import re
from collections import Counter

from etaptest import OUT, ROOT, row, rows, run
from runtimes import SOURCES, conda

TOP = 5
PY_SPY = conda("py-spy")


def selection(name):
    return ["etap", "prof", "--db", OUT / name / "db", "--epoch", "previous", "--pid", (OUT / name / "pid").read_text().strip()]


def folded(text):
    return [(frames.split(";"), int(count)) for frames, count in (line.rsplit(" ", 1) for line in text.splitlines())]


def python_counts(name, table):
    """py-spy knows no native frames and no classes, so a sample counts for its innermost Python function."""
    ours, theirs = Counter(), Counter()
    functions = {line["symbol"] for line in table if line["image"] == "[python]"}
    for frames, count in folded(run(*selection(name), "--format", "folded").stdout):
        ours[next((frame for frame in reversed(frames) if frame in functions), "none").split(".")[-1]] += count
    for frames, count in folded((OUT / name / "peer").read_text()):
        theirs[frames[-1].split(" (")[0]] += count
    return ours, theirs


def perf_counts(name, table):
    """The JVM's map gives a method with its types, as in "int Hot.fib(int)"."""
    ours, theirs = Counter(), Counter()
    for line in table:
        ours[line["symbol"]] += line["samples"]
    for symbol in re.findall(r"(?m)^ *\w+ (.*?) *$", (OUT / name / "peer").read_text()):
        theirs[re.sub(r"^\S+ ([\w.$<>]+)\(.*", r"\1", symbol)] += 1
    return ours, theirs


def judge(name, peer, counts_of):
    table = rows(*selection(name), "--json")
    ours, theirs = ({function: 100 * count / counts.total() for function, count in counts.most_common()}
                    for counts in counts_of(name, table))
    top = list(dict.fromkeys([*list(theirs)[:TOP], *list(ours)[:TOP]]))
    for function in top:
        row(f"{name}: {function}", "%", f"{ours.get(function, 0):.1f}", peer, f"{theirs.get(function, 0):.1f}")
    gap = max(abs(ours.get(function, 0) - theirs.get(function, 0)) for function in top)
    total = table[0]["all_samples"]
    row(f"{name}: largest difference", "points", f"{gap:.1f}", target="<=5")
    row(f"{name}: named, of {total} samples", "%", f"{100 - 100 * table[0]['unresolved'] / total:.1f}", target=">=95")
    row(f"{name}: whole stacks", "%", f"{100 - 100 * table[0]['cut_short'] / total:.1f}")


def sample(name, *arguments):
    run(ROOT / "tests/vm/guest", "--no-module", "--share", PY_SPY.parent, "-t", 300,
        " ".join(map(str, [SOURCES / "beside-peers", OUT / name, *arguments])))


for name in "debian-python", "python3.14", "java", "go":
    (OUT / name).mkdir()
run("javac", "-d", OUT / "java", SOURCES / "Hot.java")
run("/usr/lib/go-1.19/bin/go", "build", "-o", OUT / "go/hot", SOURCES / "hot.go", env={**os.environ, "CGO_ENABLED": "0"})

for name, python in ("debian-python", "/usr/bin/python3"), ("python3.14", conda("python3.14") / "bin/python"):
    sample(name, "python", python, PY_SPY / "bin/py-spy")
    judge(name, "py-spy", python_counts)
for name in "java", "go":
    sample(name, name)
    judge(name, "perf", perf_counts)
