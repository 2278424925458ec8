# SPDX-License-Identifier: MIT
"""What the tests of etap why check of every answer, and the truth that the guest noted."""
from etaptest import OUT, equal, json_lines, rows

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


def slowest_by_client(name):
    return {request["client"]["comm"]: request for request in reversed(why(name))}


def takes(request, felt_ns):
    """The client's own clock also holds its calls, and its wait for a CPU at the end."""
    assert 0.7 * felt_ns <= request["latency_ns"] <= felt_ns + 1e6, (felt_ns, request)


def live(name):
    """What `watched` saw, in order, by client."""
    seen = {}
    for request in json_lines((OUT / f"{name}.live").read_text()):
        seen.setdefault(request["client"]["comm"], []).append(request)
    return seen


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
