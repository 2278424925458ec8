# SPDX-License-Identifier: MIT
"""Compares the database with what watch-load sent and felt."""
import re
import sys
from pathlib import Path

from etaptest import OUT, equal, rows, run

sys.path.append(str(Path(__file__).parent.parent / "why"))
from _check import blames, takes, truth, why  # noqa: E402

SOCKETS = {"s-tcp tcp :7000": 50, "s-anew tcp :7001": 50, "s-unix unix load.sock": 50, "s-udp udp :7000": 50}


def check(wanted):
    felt = truth()
    text = run("etap", "why", "--db", OUT / "db").stdout
    counts = {service: int(count) for count, service in
              re.findall(r"^ +(\d+) .*  ([cs]-\w+ \S+(?: \S+)?)$", text.split("All requests")[1], re.M)}
    equal(counts, wanted, "the requests of each service")

    verdicts = sorted(rows("etap", "why", "--db", OUT / "db", "--json"), key=lambda verdict: verdict["wall_time"])
    planted = [verdict for verdict in verdicts if verdict["culprit"]["cause"] == "timer"]
    equal([verdict["client"]["comm"] for verdict in planted], [f"c-{kind}".replace("again", "tcp") for kind in felt],
          "who waited for a sleep")
    for verdict, (kind, ns) in zip(planted, felt.items()):
        blames(verdict, {"voucher": "c-voucher", "again": "s-tcp"}.get(kind, f"s-{kind}"), "timer")
        if not verdict["unfinished"]:
            takes(verdict, ns)
        window = Path(verdict["saved"]).stem
        assert verdict["latency_ns"] in [request["latency_ns"] for request in why(f"db/windows/{window}")], verdict
