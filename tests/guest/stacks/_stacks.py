# SPDX-License-Identifier: MIT
"""Reads the stacks of a recording."""
from etaptest import BUILD, OUT, rows


def listed(name):
    return rows(BUILD / "tests/guest/stack-list", OUT / f"{name}.etap")


def within(records, event, *functions):
    """Those whose stack has these functions in a row."""
    wanted = f" {' '.join(functions)} "
    return [record for record in records if record["event"] == event and wanted in f" {' '.join(record['stack'])} "]


def steps(path):
    for step in path:
        yield step
        yield from steps(step["steps"])
