# SPDX-License-Identifier: MIT
"""What the tests of several machines check of every answer."""
from collections import Counter

from etaptest import equal, rows


def check_sums(steps, ns):
    equal(sum(step["ns"] for step in steps), ns, "the sum of the steps")
    for step in steps:
        assert step["ns"] > 0 and (step["host"] or step["state"] == "others"), step
        if step["steps"]:
            check_sums(step["steps"], step["ns"])


def why(*arguments):
    requests = rows("etap", "why", "--json", *arguments)
    for request in requests:
        check_sums(request["path"], request["latency_ns"])
    return requests


def leaves(path):
    for step in path:
        yield from leaves(step["steps"]) if step["steps"] else [step]


def spent(request):
    """Nanoseconds by state and host, and for the network also by the host at its other end."""
    sums = Counter()
    for step in leaves(request["path"]):
        sums[tuple(filter(None, (step["state"], step["host"], step["peer_host"])))] += step["ns"]
    return dict(sums)
