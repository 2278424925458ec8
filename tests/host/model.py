# SPDX-License-Identifier: MIT
"""spin finds no fault in the models of tests/model, and finds one with any one barrier taken out."""
# timeout: 600
import re

from etaptest import ROOT, equal, run

BARRIER = re.compile(r"\bsmp_(?:[rw]?mb|load_acquire|store_release)\b|__ATOMIC_(?:ACQUIRE|RELEASE|ACQ_REL)\b")
# Every barrier in these files must be named by a model.
COVERED = ["module/ring.c", "module/ring.h", "module/stage.c", "lib/etap/reader.c", "lib/etap/reader.h", "lib/etap/loan.c"]


def squeezed(text):
    return re.sub(r"\s+", "", text)


def search(model, without):
    run("spin", f"-DWITHOUT={without}", "-a", model)
    run("gcc", "-O0" if without else "-O1", "-w", "-DSAFETY", "-DMEMLIM=2048", "-o", "pan", "pan.c")
    return run("./pan", "-m100000", "-w22", status=None).stdout


named = []
for model in sorted((ROOT / "tests/model").glob("*.pml")):
    barriers = re.findall(r"\* barrier (\d+):", model.read_text())
    if not barriers:
        continue
    mentioned = re.findall(r"\* (?:barrier \d+|spare): (\S+) (.*)", model.read_text())
    for path, code in mentioned:
        assert squeezed(code) in squeezed((ROOT / path).read_text()), f"{path} no longer has {code}; update {model.name}"
    named += mentioned

    report = search(model, 0)
    assert "errors: 0" in report and not re.search("not completed|too small|out of memory", report), report
    assert not re.search(r"\((?!0 )\d+ of \d+ states\)", report), f"part of the model never runs:\n{report}"
    print(model.name, re.search(r"\d+ states, stored", report)[0])
    for number in barriers:
        fault = re.search("assertion violated.*", search(model, number))
        assert fault, f"{model.name} passes without barrier {number}"
        print(f"  without barrier {number}: {fault[0]}")

for path in COVERED:
    equal(sum(bool(BARRIER.search(code)) for where, code in named if where == path),
          len(BARRIER.findall((ROOT / path).read_text())), f"the number of {path}'s barriers that a model names")
