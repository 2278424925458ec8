# SPDX-License-Identifier: MIT
"""The lines are those in shop.py and Handler.java."""
from etaptest import OUT, rows, run
from runtimes import line_of

RECORDING = OUT / "requests.etap"


def steps(path):
    for step in path:
        yield step
        yield from steps(step["steps"])


for client, function, file, comment, cause in [("get-8080-sleep", "handle", "shop.py", "sleeps here", "timer"),
                                               ("get-8080-spin", "handle", "shop.py", "spins here", "cpu"),
                                               ("get-8080-hang", "handle", "shop.py", "hangs here", None),
                                               ("get-8081-sleep", "Handler.handle", "Handler.java", "sleeps here", "timer"),
                                               ("get-8081-spin", "Handler.handle", "Handler.java", "spins here", "cpu")]:
    line = line_of(file, comment)
    request = max(rows("etap", "why", "--json", "--client", client, RECORDING),
                  key=lambda request: (request["latency_ns"] > 500e6, request["time"]))
    found = [step for step in steps(request["path"]) if cause in (None, step["cause"]) and any(
        (name, (frame["file"] or "").rsplit("/")[-1], frame["line"]) == (function, file, line)
        for name, frame in zip(step["stack"] or (), step["frames"] or ()))]
    assert found, (client, request)
    text = run("etap", "why", "--client", client, "--request", request["request"], RECORDING).stdout
    print(text)
    assert f"{file}:{line}" in text, text
