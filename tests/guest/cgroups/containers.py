# SPDX-License-Identifier: MIT
"""The cases cpu and lock ran in the container, runqueue outside it, and the server of moves in two cgroups."""
from etaptest import OUT, equal, rows, run

RECORDING = OUT / "cgroups.etap"
container_id = (OUT / "id").read_text().strip()


def etap(*words):
    return rows("etap", *words, "--json", RECORDING)


def slow(*options):
    return sorted((request for request in etap("why", *options) if request["latency_ns"] > 0.25e9),
                  key=lambda request: request["time"])


for name in "shop-db", "SHOP-DB", container_id[:12]:
    found = slow("--container", name)
    equal([request["client"]["comm"] for request in found], ["c-cpu", "c-lock"], name)
    for culprit in (request["culprit"] for request in found):
        equal(culprit["container"], "shop-db")
        assert f"/libpod-{container_id}" in culprit["cgroup"], culprit
assert "in container shop-db" in run("etap", "why", "--client", "c-cpu", RECORDING).stdout.splitlines()[1]
equal([request["culprit"]["container"] for request in slow("--client", "c-runqueue")], [None])

first, second = slow("--client", "c-moves")
equal([(request["culprit"]["cgroup"], request["culprit"]["unit"]) for request in (first, second)],
      [("/before", None), ("/after.service", "after.service")])
equal(slow("--cgroup", "/before"), [first])
equal(slow("--cgroup", "/sys/fs/cgroup/after.service/"), [second])
equal(slow("--container", "after"), [second])

sends = [[row["time"] for row in etap("spy", "--mach-msg", "user", "--cgroup", path) if (row["comm"], row["type"]) == ("s-moves", "send")]
         for path in ("/before", "/after.service")]
assert sends[0] and sends[1] and max(sends[0]) < second["time"] < max(sends[1]), sends
spied = {row["comm"] for row in etap("spy", "--mach-msg", "user", "--container", "shop-db")}
assert {"c-cpu", "s-cpu"} <= spied and not {"c-moves", "c-runqueue"} & spied, spied


def waiters(*options):
    return {site["comm"] for row in etap("locks", *options) if row.get("kind") == "futex" for site in row["sites"]}


assert "s-lock" in waiters("--container", "shop-db")
assert "s-lock" not in waiters("--cgroup", "/before")

for source in [RECORDING], ["--db", OUT / "db"]:
    def processes(*options):
        return {row["process"] for row in rows("etap", "prof", "--json", "--by", "process", *options, *source)}

    assert {"s-cpu", "x-runqueue"} <= processes(), source
    for option in ("--container", "shop-db"), ("--cgroup", "/libpod_parent"):
        equal(processes(*option) & {"s-cpu", "x-runqueue"}, {"s-cpu"}, (source, option))
