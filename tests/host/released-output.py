# SPDX-License-Identifier: MIT
"""Of a recording of format 1, each reader still says what release 0.1.0 said. It may add keys."""
import json
import lzma

from etaptest import ROOT, equal, rows

FIXTURES = ROOT / "tests/fixtures"


def holds(now, then, where):
    if isinstance(then, dict):
        for key, value in then.items():
            holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        equal(len(now), len(then), f"the length of {where}")
        for index, pair in enumerate(zip(now, then)):
            holds(*pair, f"{where}[{index}]")
    else:
        equal(now, then, where)


for command, then in json.load(lzma.open(FIXTURES / "format-1.json.xz")).items():
    holds(rows("etap", *command.split(), "--json", FIXTURES / "format-1.etap"), then, command)
