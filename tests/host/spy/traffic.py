# SPDX-License-Identifier: MIT
"""Random traffic with split reads, long sends and gaps: every line is right, or says it is unknown."""
import collections
import random

from etaptest import SEED, equal, rows, run
from synthetic import PART, Recording

generator = random.Random(SEED)


def traffic(lossy):
    """Returns the recording, and for each message its sender, its receiver, and its records."""
    made, queue, truth, time, gap = Recording(), [], {}, 0, 0
    for tid in range(10, 16):
        made.thread(tid, f"p{tid}")
    for number in range(1, 3001):
        sender, receiver = generator.sample(range(10, 16), 2)
        pieces = [generator.randint(1, 9) for _ in range(generator.choice((1, 1, 1, 3)))]
        message = truth[number] = {"from": sender, "to": receiver, "bytes": sum(pieces), "send": [], "recv": []}
        time += generator.randint(1, 5000)
        queue += [(time + i, "send", number, size, PART * (i > 0)) for i, size in enumerate(pieces)]
        cuts = sorted({generator.randint(1, message["bytes"]) for _ in range(2)} | {message["bytes"]})
        delay = generator.randint(10, 300_000)
        queue += [(time + delay + i, "recv", number, cut - before, PART * (i > 0))
                  for i, (before, cut) in enumerate(zip([0] + cuts, cuts))]
    for time, kind, number, size, flags in sorted(queue):
        if lossy and time > gap and generator.random() < 0.01:
            gap = time + generator.randint(0, 20_000)
            made.lost(time, gap, 1)
        if time > gap:
            getattr(made, kind)(time, truth[number]["from" if kind == "send" else "to"], number, size, flags=flags)
        truth[number][kind].append(time)
    return made.save("random.etap"), truth


for lossy in False, True:
    path, truth = traffic(lossy)
    unknown = 0
    for line in rows("etap", "spy", "--json", "--mach-msg", "user", path):
        if line["type"] == "lost":
            continue
        message = truth[line["id"]]
        if line["peer"]["kind"] == "unknown":
            unknown += 1
            continue
        equal(line["peer"]["pid"], message["to" if line["type"] == "send" else "from"], f"the peer in {line}")
        if line["type"] == "recv" and "PART" not in line["flags"] and (line["delivery_ns"] or not lossy):
            equal(line["delivery_ns"], message["recv"][0] - message["send"][0], f"the delivery in {line}")
    equal(unknown > 0, lossy, "whether any peer is unknown")

path, truth = traffic(False)
pairs = collections.defaultdict(list)
for message in truth.values():
    pairs[message["from"], message["to"]].append(message)
summary = rows("etap", "spy", "--summary", "--json", path)
equal(len(summary), len(pairs))
for row in summary:
    messages = pairs[row["from"]["pid"], row["to"]["pid"]]
    delays = sorted(message["recv"][0] - message["send"][0] for message in messages)
    equal((row["messages"], row["bytes"], row["unpaired"], row["max_ns"]),
          (len(messages), sum(message["bytes"] for message in messages), 0, delays[-1]))
    assert abs(row["p50_ns"] / delays[(len(delays) - 1) // 2] - 1) < 0.016, row

# Past its limits, spy forgets the oldest send and folds pairs together, and says so.
made = Recording()
for tid in range(1, 5001):
    made.thread(tid, "many")
for number in range(1, 140_001):
    made.send(number, number % 5000 + 1, number)
made.recv(150_000, 1, 1)
made.recv(150_001, 1, 140_000)
path = made.save("many.etap")
done = run("etap", "spy", "--mach-msg", "user", "--from", "+149us", path)
assert "<- ???" in done.stdout.splitlines()[1] and "<- many (1)" in done.stdout.splitlines()[2], done.stdout
assert "131,072 sends were unread" in done.stderr
summary = rows("etap", "spy", "--summary", "--json", path)
assert len(summary) < 4200 and summary[0]["from"]["pid"] is None
equal(sum(row["messages"] for row in summary), 140_001)
