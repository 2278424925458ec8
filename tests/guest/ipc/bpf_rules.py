# SPDX-License-Identifier: MIT
"""What each case must have recorded."""
from _messages import names_in, records
from etaptest import OUT, equal

PAGE = 4096
everything = list(records(OUT / "rules.etap"))
names = names_in(OUT / "names")
sent = {r.id: r.bytes for r in everything if r.event == "send"}


def of(case, event):
    return [r for r in everything if r.comm == case and r.event == event]


def taken(case):
    """The size of each receive, and that of its send if it has one."""
    return [(r.bytes, sent.get(r.id)) for r in of(case, "recv")]


# Bytes from before the capture have no sender, new ones do, and both ends are named.
equal(taken("old"), [(10, None), (20, 20)] * 3)
sends = of("old", "send")
pid = sends[0].pid
pipe, unix, tcp = (names["channel", s.channel] for s in sends)
equal(pipe, ["1", "", f"{pid} 0 :: 0", f"{pid} 0 :: 0"])
equal((unix[:2], unix[2 + sends[1].end], unix[3 - sends[1].end]), (["3", "old.sock"], f"{pid} 1 :: 0", f"{pid} 2 :: 0"))
equal((tcp[0], tcp[3 - sends[2].end]), ("6", f"{pid} 2 ::ffff:127.0.0.1 7001"))

# A read that began before the capture has no record, and leaves the later ones as they are.
equal(taken("cat"), [(3, 3), (4, 4)])
equal(names["channel", of("cat", "recv")[0].channel][:2], ["2", "lines"])

# Only the bytes of a write that a signal cut short are unknown.
equal(taken("short_writes"), [(PAGE, PAGE), (10, 10), (PAGE, None), (12, 12)])
equal([sent[r.id] for r in of("short_writes", "unsent")], [11])
equal(taken("spliced"), [(33, None)])
