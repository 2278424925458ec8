# SPDX-License-Identifier: MIT
"""A client has one request outstanding, so all that it reads is for the voucher that it last sent."""
from collections import Counter, defaultdict

from _messages import records
from etaptest import OUT, equal

SERVERS = {"client6001": "Redis", "client6002": "Redis with io-threads", "client6003": "nginx",
           "client6004": "nginx with keepalive", "client6005": "PostgreSQL"}
REQUESTS = 16 * int((OUT / "requests").read_text())

counts, asked, awaited, server_of = defaultdict(Counter), {}, set(), {}


def judge(what, record, truth):
    if "guess" in record.flags:
        counts[what]["guessed rightly" if record.voucher == truth else "guessed wrongly"] += 1
    else:
        counts[what]["right" if record.voucher == truth else "wrong" if record.voucher else "absent"] += 1


for record in records(OUT / "servers.etap"):
    if record.event not in ("send", "recv") or record.signal or "part" in record.flags:
        continue
    if record.comm in SERVERS and record.event == "send":
        asked[record.tid] = record.voucher
        server_of[record.voucher] = SERVERS[record.comm]
        awaited.add(record.tid)
    elif record.comm in SERVERS and asked[record.tid]:
        piece = "replies" if record.tid in awaited else "later pieces"
        judge(f"{SERVERS[record.comm]}, {piece}", record, asked[record.tid])
        awaited.discard(record.tid)
    elif record.comm == "nginx" and record.event == "send" and record.payload.startswith(b"GET /".hex()):
        truth = int(bytes.fromhex(record.payload)[5:21], 16)
        judge(f"{server_of[truth]}, requests upstream", record, truth)

for what, count in counts.items():
    print(f"{what}: {dict(count)}")
for what, count in counts.items():
    equal(count["wrong"], 0, f"{what}: wrong without a mark")
for server in SERVERS.values():
    count = counts[f"{server}, replies"]
    equal(sum(count.values()), REQUESTS, f"{server}: replies")
    assert count["right"] + count["guessed rightly"] >= 0.9 * REQUESTS, server
for server in "nginx", "nginx with keepalive":
    equal(sum(counts[f"{server}, requests upstream"].values()), REQUESTS, f"{server}: requests upstream")
