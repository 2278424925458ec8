# SPDX-License-Identifier: MIT
"""What the tests of etap why check of every answer, and the truth that the guest noted."""
from etaptest import OUT, equal, rows

CAUSES = {"cpu", "runqueue", "queued", "lock", "timer", "disk", "fault", "irq", "remote", "unknown",
          "quota", "memory", "network", "backlog", "gc", "frozen", "steal"}


def truth():
    pairs = (line.split(" ", 1) for line in (OUT / "truth").read_text().splitlines())
    return {name: int(value) if value.isdigit() else value for name, value in pairs}


def check_sums(steps, ns):
    equal(sum(step["ns"] for step in steps), ns, "the sum of the steps")
    for step in steps:
        assert step["ns"] > 0 and step["cause"] in CAUSES, step
        if step["steps"]:
            check_sums(step["steps"], step["ns"])


def why(name, *options):
    requests = rows("etap", "why", "--json", *options, OUT / f"{name}.etap")
    latencies = [request["latency_ns"] for request in requests]
    equal(latencies, sorted(latencies, reverse=True), "the order")
    for request in requests:
        check_sums(request["path"], request["latency_ns"])
    return requests


def blames(request, who, cause, client=None):
    """`who` and `client` are pids or names."""
    culprit = request["culprit"]
    assert who in (culprit["pid"], culprit["comm"]) and culprit["cause"] == cause, (who, cause, culprit)
    working_for = culprit["for"] or {"pid": None}
    assert client in working_for.values(), (client, culprit)


def steps(path):
    for step in path:
        yield step
        yield from steps(step["steps"])
