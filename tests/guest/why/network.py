# SPDX-License-Identifier: MIT
from _check import slowest_by_client, takes, truth
from etaptest import OUT, equal, rows

felt, slowest = truth(), slowest_by_client("network")
for case, cause in ("backlog", "backlog"), ("lostask", "network"), ("lostreply", "network"), ("window", "network"):
    request = slowest[f"c-{case}"]
    takes(request, felt[case])
    equal((request["culprit"]["cause"], request["culprit"]["guess"]), (cause, False), case)

events = {record["event"] for record in rows("etap", "dump", "--json", "-e", "net", OUT / "network.etap")}
equal(events, {"net.overflow", "net.retransmit", "net.full"})
