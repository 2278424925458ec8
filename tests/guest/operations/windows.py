# SPDX-License-Identifier: MIT
from etaptest import OUT, equal, rows


def operations(name):
    requests = sorted(rows("etap", "why", "--json", OUT / f"{name}.etap"), key=lambda request: request["time"])
    return [(request["operation"], request["status"]) for request in requests if request["protocol"]]


window = [("GET /whole/{id}", "503"), ("SELECT a, ?", None), ("DO b + ?", None)]
equal(operations("middle"), window)
equal(operations("whole"), [("POST /cut", "204"), *window, ("GET /later", "204")])
equal(operations("again"), [window[0], (None, None), window[2]])
