# SPDX-License-Identifier: MIT
"""No join is wrong, nearly all are made, and the lost packets are charged to the link that lost them."""
import subprocess
from collections import Counter, defaultdict

from _check import check_sums, steps, truth
from etaptest import BUILD, OUT, equal, rows

AHEAD = {"web": 2 * 3600, "app": 0, "db": 9 * 3600}
facts, files = truth(), [OUT / f"{host}.etap" for host in AHEAD]
for host, path in zip(AHEAD, files):
    with open(path, "wb") as file:
        subprocess.run([BUILD / "tests/guest/one-machine", OUT / "all.etap", host, str(AHEAD[host])], stdout=file, check=True)

alone = {10 * request["request"] + place: request for place in (2, 3) for request in rows("etap", "why", "--json", files[place - 1])}
requests = rows("etap", "why", "--json", *files)
calls = [request for request in requests if request["client"]["pid"] and request["name"] != "unix socket pair"]
joined, delayed, lost = Counter(), Counter(), Counter()

# The uncut recording knows which send each read took: by its arrival, or where that is not known, by its own time.
messages = rows("etap", "dump", "--json", "-e", "ipc.send,ipc.recv", OUT / "all.etap")
sends = {message["fields"]["id"]: message for message in messages if message["event"] == "ipc.send"}
origins = defaultdict(list)
for message in messages:
    if message["event"] == "ipc.recv" and message["fields"]["id"] in sends:
        origins[message["fields"]["arrived"] or message["time"]].append(sends[message["fields"]["id"]])


def true_time(request, host):
    return request["time"] - AHEAD[host] * 10**9


def url(request):
    return (request["payload"] or "").partition(" HTTP")[0]


def began_with(request, send):
    """A request that had to connect starts before its send."""
    since = send["time"] - true_time(request, request["host"])
    return send["pid"] == request["client"]["pid"] and (since == 0 or (0 < since < request["latency_ns"] and not send["fields"]["offset"]))


for request in calls:
    check_sums(request["path"], request["latency_ns"])
    if not request["join"]:
        continue
    served = alone[request["join"]["request"]]
    if request["name"].endswith(":80"):
        # Each request also has a URL of its own, which shows where payloads were recorded.
        equal(url(served), url(request), "the request that was joined")
        taken = origins[true_time(served, request["server"]["host"])]
        assert not taken or any(began_with(request, send) for send in taken), (request, served, taken)
        joined[request["host"]] += bool(taken or url(request)) and not request["join"]["guess"]
        delayed[request["host"]] += (request["join"]["wire_ns"] or 0) >= 400e3
    # For which of its requests a proxy made a call may be a guess, which the outer hop's steps then inherit.
    resends = {(step["host"], step["peer_host"]) for step in steps(request["path"]) if step["state"] == "retransmitting" and
               (not step["guess"] or request["host"] not in (step["host"], step["peer_host"]))}
    lost.update((request["host"], *link) for link in resends)

print(f"{facts}\njoined: {dict(joined)}\nlost: {dict(lost)}")
for host in ("web", "app"):
    assert joined[host] >= 0.99 * facts["requests"], joined
    assert delayed[host] >= 0.99 * facts["requests"], f"the router's delay is on the wire of only {delayed}"
# TCP also sends a copy of a packet that is merely late, as on a starved machine.
assert sum(count for (_, *link), count in lost.items() if "web" in link) <= facts["lost_requests"] / 4, lost
for link, dropped in ((("app", "db"), facts["lost_requests"]), (("db", "app"), facts["lost_replies"])):
    assert dropped and 0.8 * dropped <= lost[("app", *link)] <= 1.2 * dropped, (link, dropped, lost)
    assert lost[("web", *link)] >= 0.8 * dropped, (link, dropped, lost)

secret = [request for request in calls if request["name"].endswith(":443")]
assert all(request["join"] and request["server"]["host"] == "app" for request in secret), secret
equal(sum(any(step["state"] == "on_timer" for step in steps(request["path"])) for request in secret), 3, "the sleeps behind TLS")
queries = [request for request in calls if request["protocol"] == "dns"]
assert queries and all(request["join"] and request["server"]["comm"] == "dnsmasq" for request in queries), queries
