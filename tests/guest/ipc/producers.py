# SPDX-License-Identifier: MIT
"""Compares the two recordings thread by thread. Ids differ, so a message goes by its sender and its turn."""
from collections import Counter, defaultdict

from _messages import names_in, records
from etaptest import OUT, equal

LOAD = {"writer0", "writer1", "reader0", "reader1", "pieces", "waits", "datagrams", "whole", "delayed",
        "fast_open", "ipc-remote"}
PIPES = {"1", "2"}
UNKNOWN = None


class Recording:
    def __init__(self, producer):
        self.names = names_in(OUT / f"{producer}.names")
        self.records = list(records(OUT / f"{producer}.etap"))
        self.runs = defaultdict(list)  # by thread, event and whether in a pipe: [what, message, bytes]
        senders, turns = {}, Counter()
        for record in self.records:
            if record.event not in ("send", "recv") or record.signal or record.comm not in LOAD:
                continue
            name = self.names["channel", record.channel]
            in_pipe = name[0] in PIPES
            if record.event == "send" and record.id not in senders:
                turns[record.tid, in_pipe] += 1
                senders[record.id] = record.tid, turns[record.tid, in_pipe]
            self.add(self.runs[record.tid, record.event, in_pipe], record, name, senders.get(record.id))

    @staticmethod
    def add(runs, record, name, message):
        """The pieces of a message may be cut differently, so those that follow each other make one."""
        if runs and runs[-1][1] == message and "part" in record.flags:
            runs[-1][2] += record.bytes
            return
        # Which end of a unix socket or of UDP is number 0 is each producer's own choice.
        ends = name[2 + record.end], name[3 - record.end]
        runs.append([(name[:2], ends, record.offset, record.flags, bool(record.arrived)), message, record.bytes])

    def changes(self):
        """Of TCP. Some are recorded in whichever thread was interrupted."""
        of_end = defaultdict(list)
        for record in self.records:
            if record.event == "socket" and record.port:
                of_end[record.port, record.peer_port].append(
                    (record.change, record.end, record.client_first, record.server_first))
        return of_end

    def arrivals_from_afar(self):
        """A local one has a record only if it was not prompt, and each producer times that by itself."""
        return [(record.offset, record.bytes) for record in self.records
                if record.event == "arrive" and "10.98.0.2" in "".join(self.names["channel", record.channel])]


def by_byte(runs):
    return [message for _, message, size in runs for _ in range(size)]


module, bpf = Recording("module"), Recording("bpf")
paired, piped = Counter(), Counter()
for (thread, event, in_pipe), runs in module.runs.items():
    theirs = bpf.runs[thread, event, in_pipe]
    if not in_pipe:
        for one, other in zip(runs, theirs):
            equal(other, one, f"BPF's {event} in thread {thread}")
        equal(len(theirs), len(runs), f"the number of BPF's {event} in thread {thread}")
        paired.update(what[0][0] for what, message, _ in runs if message and event == "recv")
    elif event == "recv":
        compared = Counter(zip(by_byte(runs), by_byte(theirs)))
        assert all(other in (one, UNKNOWN) for one, other in compared), f"thread {thread}: {compared}"
        piped.update(other is not UNKNOWN for _, other in compared)
equal(bpf.changes(), module.changes(), "BPF's changes of sockets")
equal((bpf.arrivals_from_afar(), module.arrivals_from_afar()), ([(0, 10)],) * 2, "what filled a hole")
print(f"the same pairs by type of channel: {dict(paired)}; in pipes, {piped[True]} and {piped[False]} unknown")
equal(sorted(paired), list("34567"), "the types of socket that were compared")
assert piped[True] >= 40 and module.changes()
