# SPDX-License-Identifier: MIT
"""The time and memory of etap why on 2 and on 20 machines, beside reading each alone; and the size of a span."""
import gzip
import random
import tempfile
from pathlib import Path

import otlp
from _export import measure
from etaptest import ROOT, row, run
from fleet import HOUR, MS, US, Link, Machine, call

CALLS = 20000


def fleet(count, folder):
    """Half of the machines are clients, and each calls all of the other half."""
    chance = random.Random(count)
    machines = [Machine(f"host{number}", (10, 0, 0, number + 1), number * HOUR) for number in range(count)]
    clients, servers = machines[:count // 2], machines[count // 2:]
    for tid, client in enumerate(clients, 1):
        client.start(tid, "client")
        client.wake(US, tid)
        links = [(server, Link(chance, client, server)) for server in servers]
        now = MS
        for turn in range(CALLS):
            server, link = links[turn % len(links)]
            if turn < len(links):
                server.start(tid, "server")
            now = US + call(link, now, tid, tid, lambda read: US + server.nap(read + US, tid, chance.randrange(US, MS)))
    return [machine.save(Path(folder, f"{count}-{machine.host}.etap")) for machine in machines]


with tempfile.TemporaryDirectory() as folder:
    first = None
    for count in (2, 20):
        files = fleet(count, folder)
        assert f"The slowest of {CALLS * count // 2:,} requests" in run("etap", "why", *files).stdout
        seconds, peak = min(measure("etap", "why", *files) for _ in range(3))
        alone = [measure("etap", "why", path) for path in files]
        first = first or (seconds, peak)
        work = f"etap why, {count} machines, {CALLS * count:,} requests"
        row(work, "s", f"{seconds:.2f}", "each alone", f"{sum(each[0] for each in alone):.2f}", f"<={first[0] * count / 2 * 1.5:.1f}")
        row(work, "MiB", f"{peak:.0f}", "each alone", f"{max(each[1] for each in alone):.0f}", f"<={first[1] * count / 2:.0f}")

for host in ("web", "db"):
    pushed = (ROOT / f"tests/fixtures/two-guests/{host}.otlp").read_bytes()
    spans = len(otlp.decode(pushed))
    row(f"a span that etapd pushed on {host}", "bytes", len(pushed) // spans, "with gzip", len(gzip.compress(pushed)) // spans)
