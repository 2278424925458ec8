# SPDX-License-Identifier: MIT
"""Three made-up tiers, with NAT, loss on one link and clocks hours apart: every nanosecond is where it was put."""
import random
import re
from collections import Counter

import otlp
from _paths import spent, why
from etaptest import SEED, equal, rows, run, scale
from fleet import HOUR, MS, US, Link, Machine, call

chance = random.Random(SEED)
web = Machine("web", (10, 0, 0, 1), 2 * HOUR)
app = Machine("app", (10, 0, 0, 2), 7 * HOUR)
db = Machine("db", (10, 0, 0, 3), 0)
WORKERS, truth = 8, {}

# Ids, sizes and offsets are alike everywhere, and the offsets pass 4 GiB.
for tid in range(1, WORKERS + 1):
    for machine, comm in ((web, "browser"), (app, "shop"), (db, "store")):
        machine.start(tid, comm)
    front, behind = (Link(chance, *ends, nat=nat, offset=2**32 - 400) for *ends, nat in ((web, app, True), (app, db, False)))
    now = MS
    web.wake(now, tid)
    for turn in range(scale(400, 10000) // WORKERS):
        name = f"{tid}-{turn}"
        wires, work, nap = [chance.randrange(20 * US, 900 * US) for _ in range(4)], chance.randrange(2 * US, MS), chance.randrange(MS, 9 * MS)
        lost = chance.choices([None, behind.client, behind.server], [94, 3, 3])[0]

        # With no work after its call, the server's steps come below the wait of its thread.
        after = tid % 2 * US

        def serve(time):
            return after + call(behind, time + work - after, tid, tid, lambda read: db.nap(read, tid, nap), *wires[2:], lost,
                                payload=name.encode())

        now = call(front, now, tid, tid, serve, *wires[:2], payload=name.encode()) + chance.randrange(US, MS)
        truth[name] = {("between_hosts", "web", "app"): sum(wires[:2]), ("running", "app"): work,
                       ("between_hosts", "app", "db"): sum(wires[2:]), ("on_timer", "db"): nap}
        if lost:
            truth[name]["retransmitting", *(("app", "db") if lost is behind.client else ("db", "app"))] = 200 * MS

files = [machine.save() for machine in (web, app, db)]
alone = {10 * request["request"] + place: request["payload"] for place in (2, 3) for request in rows("etap", "why", "--json", files[place - 1])}
requests = why(*files)
equal(Counter(request["host"] for request in requests), {"web": len(truth), "app": len(truth)}, "the hops")
outer = {request["payload"]: request for request in requests if request["host"] == "web"}
for request in requests:
    equal((alone[request["join"]["request"]], request["join"]["guess"], request["guesses"]), (request["payload"], False, 0), "the join")
    if request["host"] == "app":
        equal(request["parent"], outer[request["payload"]]["request"], "the parent")
for name, request in outer.items():
    equal(spent(request), truth[name], name)
    equal(request["join"]["wire_ns"], truth[name]["between_hosts", "web", "app"])
    equal([request[end][key] for end in ("client", "server") for key in ("comm", "host")], ["browser", "web", "shop", "app"])
    link = next((key[1:] for key in truth[name] if key[0] == "retransmitting"), None)
    culprit = request["culprit"]
    if link:
        equal((culprit["cause"], culprit["host"], culprit["peer_host"]), ("network", *link))
    elif truth[name]["on_timer", "db"] > 2 * MS:
        equal((culprit["cause"], culprit["host"], culprit["comm"]), ("timer", "db", "store"))

for request in why("--client", "browser", *reversed(files)):
    equal(spent(request), truth[request["payload"]], "in another order")

text = run("etap", "why", *files).stdout
losses = sum(len(parts) > 4 for parts in truth.values())
for row in (rf"{len(truth):,} +{len(truth):,} +0 .* {losses}  app -> db, tcp 10.0.0.3:80\n", r" 0  web -> app, tcp 192.0.2.2:80\n",
            r"% waiting for TCP to resend a lost packet from (app to db|db to app)\n", r"store \(\d\) on db",
            r"web <-> app +on the wire between web and app", r"By the clock of web, app is 18000 s ahead, db is 7200 s behind"):
    assert re.search(row, text), (row, text)
assert "Record next" not in text

# Without the last tier, its time is `remote`, and it is named as the one to record.
for request in why("--client", "browser", *files[:2]):
    equal(spent(request)["running", "app"], truth[request["payload"]]["running", "app"])
    assert request["culprit"]["detail"] in ("10.0.0.3", "app", None), request
assert f"Record next: 10.0.0.3, for which {len(truth):,} calls waited" in run("etap", "why", *files[:2]).stdout
assert "Record next: 10.0.0.3" in run("etap", "why", "--json", *files[:2]).stderr

# Times are by the first recording's clock, and a filter of threads may find either end.
early = why("--to", "+0.01s", *files)
assert {request["host"] for request in early} == {"web", "app"} and len(early) < len(requests) / 10
equal({request["host"] for request in why("--comm", "store", *files)}, {"app"})
equal(len(why("--server", "shop", "--over", "200ms", *files)), losses)

# Each machine's export works out the same ids by itself.
spans = [{span["attributes"]["etap.request"]: span for span in otlp.export(path)[1]} for path in files]
ids = [span["spanId"] for machine in spans for span in machine.values()]
equal(len(set(ids)), 4 * len(truth), "the ids that differ")
for request in requests:
    client, server = (spans[number % 10 - 1][number // 10] for number in (request["request"], request["join"]["request"]))
    equal(server["parentSpanId"], client["spanId"])
    equal(client["links"], [{"traceId": server["traceId"], "spanId": server["spanId"]}])
    if request["host"] == "web":
        equal(client["traceId"], server["traceId"])
    else:
        served = outer[request["payload"]]["join"]["request"] // 10
        equal((client["traceId"], client["parentSpanId"]), (spans[1][served]["traceId"], spans[1][served]["spanId"]))
