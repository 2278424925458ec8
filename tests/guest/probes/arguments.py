# SPDX-License-Identifier: MIT
"""The values are those in rewritten.c."""
from etaptest import OUT, equal, rows

records = rows("etapdump", "--json", OUT / "arguments.etap")


def fields(compiler, event):
    return [r["fields"] for r in records if r["comm"] == "rewritten-" + compiler and r["event"].split("#")[0] == event]


for compiler in "clang", "gcc":
    equal(fields(compiler, "uprobe.order"), [{"quantity": 7, "shelf": 200}, {"quantity": 1, "shelf": 3}], compiler)
    equal(fields(compiler, "uprobe.init"),
          [{"port": 80}, {"port": 443}, {"path": "first", "size": 1}, {"path": "second", "size": 2}], compiler)
    equal(fields(compiler, "uprobe.scale"),
          [{"value": i, "factor": 8} for i in range(7)] + [{"value": i, "factor": 3} for i in range(3)], compiler)
    equal(fields(compiler, "uprobe.widen"), [{"first": 11, "last": 12}], compiler)

equal(fields("gcc", "usdt.shop:memory"), [{"arg0": 42, "arg1": -42}])
equal(fields("gcc", "usdt.shop:partly"), [{"arg1": -5}])
