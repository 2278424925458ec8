# SPDX-License-Identifier: MIT
"""Requests that are made by hand, with operations and stacks, for tests/guest/progs/made-requests.c."""
from types import SimpleNamespace

from etaptest import BUILD, run

PROGRAM = BUILD / "tests/guest/made-requests"
MS, S = 10**6, 10**9
# A thread is (id, name, cgroup).
NOBODY, PSQL, POSTGRES, HOLDER, BATCH = (0, "", 0), (244, "psql", 0), (245, "postgres", 0), (243, "postgres", 0), (241, "batch-job", 0)
STATES = {"cpu": "running", "timer": "on_timer", "disk": "on_disk", "runqueue": "runnable"}


def _field(value):
    if isinstance(value, (str, bytes)):
        return (value.encode() if isinstance(value, str) else value).hex()
    return "-" if value is None else str(int(value))


class Script:
    def __init__(self):
        self.lines, self.requests = [], []

    def add(self, word, *fields):
        self.lines.append("\t".join([word, *map(_field, fields)]) + "\n")

    def step(self, ns, cause, who, state=None, depth=0, other=NOBODY, client=NOBODY, request=0, operation=None, stack=()):
        """A frame is (function, file, line, kernel)."""
        for frame in stack:
            self.add("frame", *frame)
        self.add("step", depth, ns, state or STATES[cause], cause, *who, *other, *client, request, operation)

    def request(self, number, start, latency, operation, cause="cpu", client=PSQL, server=POSTGRES, address="tcp :5432",
                service=None, protocol=None, status=None, failed=False, has_steps=False):
        """It takes the steps that were given since the last one. The last of them is the culprit's."""
        if not has_steps:
            self.step(latency, cause, server)
        self.add("request", number, start, latency, *client, *server, address, service, operation, protocol, status, failed)
        self.requests.append(SimpleNamespace(number=number, start=start, latency=latency, operation=operation, cause=cause,
                                             service=service or f"{server[1]} {address}", failed=failed))

    def page(self, path, start, end, title="made", host="host", to_wall=0, began=None, only_slow=False, command=None,
             lost=0, note=None, slowest=0, listed=0):
        self.add("source", title, host, start, end, to_wall, start if began is None else began, only_slow, command, lost, note)
        with open(path, "w", encoding="utf-8") as file:
            file.write(run(PROGRAM, "page", slowest, listed, input="".join(self.lines)).stdout)
        self.lines.pop()
        return path

    def perfetto(self, recording, path):
        run(PROGRAM, "perfetto", recording, path, input="".join(self.lines))
        return path
