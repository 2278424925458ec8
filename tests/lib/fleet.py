# SPDX-License-Identifier: MIT
"""Builds the recordings of machines that talk to each other. Times are true ones; each machine has its own clock."""
import struct

from synthetic import ACCEPTED, CONNECTED, REMOTE, START, STRING, TCP, UNSIGNED, Recording, _hex

US, MS, HOUR = 1000, 10**6, 3600 * 10**9
UDP = 7
SEND, RECV, SOCKET, RETRANSMIT, OVERFLOW, ASK, ANSWER = 32, 33, 42, 168, 170, 40000, 40001
POLL, SLEEP, RECEIVE = 1, 2, 4
BY_TIMER, BY_NETWORK = 3, 5
HTTP, REDIS, DNS = 0, 4, 6
RECEIVED, OVERLAPS, STREAM = 1, 2, 4
WALL = 1_700_000_000 * 10**9


class Machine(Recording):
    """Each thread has a CPU of its own. `covers` is the true time for which it records."""

    def __init__(self, host, address, ahead=0, covers=(0, 10**15)):
        self.host, self.address, self.ahead, self.covers = host, address, ahead, covers
        self.lines = [f"h {_hex(host)}", *(f"b {number}" for number in (SEND, RECV, SOCKET, RETRANSMIT, OVERFLOW))]
        self.records, self.texts, self.channels, self.sends = [], {}, 0, 0
        fields = [*((name, 4, UNSIGNED) for name in ("conversation", "bytes", "number", "text")),
                  *((name, 1, UNSIGNED) for name in ("protocol", "transport", "view", "flags")), ("traceparent", 4, STRING)]
        self.event(ASK, "operation.request", fields)
        self.event(ANSWER, "operation.reply", fields)
        self.name(0xffff, 0, struct.pack("<q", WALL))

    def at(self, time, tid, event, payload, cpu=None):
        if self.covers[0] <= time <= self.covers[1]:
            self.records.append((time + self.ahead, tid, event, payload, (tid if cpu is None else cpu) % 64))

    def start(self, tid, comm):
        """A thread that sleeps in poll()."""
        self.thread(tid, comm)
        self.sleep(self.covers[0], tid, POLL)
        return tid

    def sleep(self, time, tid, wait):
        self.at(time, tid, 8, struct.pack("<IBBBB", 0, 1, wait, 120, 120))

    def wake(self, time, tid, source=BY_NETWORK):
        self.at(time, 0, 9, struct.pack("<IBBHIB3x", tid, 2, 120, tid % 64, 0, source), tid)
        self.at(time, 0, 8, struct.pack("<IBBBB", tid, 0, 0, 120, 120), tid)

    def nap(self, time, tid, ns):
        self.sleep(time, tid, SLEEP)
        self.wake(time + ns, tid, BY_TIMER)
        return time + ns

    def text(self, text):
        if text not in self.texts:
            self.texts[text] = len(self.texts) + 1
            self.name(290, self.texts[text], text.encode() + b"\0")
        return self.texts[text]

    def save(self, path=None):
        for time, tid, event, payload, cpu in sorted(self.records, key=lambda record: record[0]):
            self.add(time, tid, event, payload, cpu)
        return super().save(path or f"{self.host}.etap")


class End:
    """One machine's end of a connection. An operation is (text, number), or for a reply (None, number)."""

    def __init__(self, link, machine, side, client, server):
        self.link, self.machine, self.side = link, machine, side
        self.sent = self.received = link.offset
        machine.channels += 1
        self.key = machine.channels
        ends = (struct.pack("<IHH10xH4B", 0, role | (REMOTE if number != side else 0), port, 0xffff, *address)
                for number, (role, (address, port)) in enumerate(((CONNECTED, client), (ACCEPTED, server))))
        machine.name(4, self.key, struct.pack("<B7x", link.kind) + b"".join(ends) + bytes(64) + struct.pack("<II", *link.first))

    def _operations(self, time, tid, size, operations, flags, traceparent):
        link = self.link
        for text, number in operations:
            header = traceparent if text else b""
            self.machine.at(time, tid, ASK if text else ANSWER, struct.pack(
                "<4I4B2H", link.first[0], size, number, self.machine.text(text) if text else 0, link.protocol,
                2 if link.kind == UDP else 0, 1 + self.side, flags | (link.flags if text else 0), 24, len(header)) + header)

    def _message(self, time, tid, event, number, size, offset, arrived, payload):
        self.machine.at(time, tid, event, struct.pack(
            "<3QIHBBI2H2Q", number, 0, self.key, size, 0, self.side, 0, 0, 56, len(payload),
            0 if self.link.kind == UDP else offset, arrived) + payload)

    def send(self, time, tid, size=40, operations=(), payload=b"", traceparent=b""):
        self.machine.sends += 1
        self._operations(time, tid, size, operations, 0, traceparent)
        self._message(time, tid, SEND, self.machine.sends, size, self.sent, 0, payload)
        self.sent += size

    def read(self, time, tid, size=40, operations=(), payload=b"", traceparent=b"", arrived=None):
        """Unless they `arrived` earlier, the bytes wake the thread."""
        if arrived is None:
            self.machine.wake(time, tid)
        since = START + self.machine.ahead + (time if arrived is None else arrived) if self.link.kind == TCP else 0
        self._message(time, tid, RECV, 0, size, self.received, since, payload)
        self._operations(time, tid, size, operations, RECEIVED, traceparent)
        self.received += size

    def ask(self, time, tid, *facts, **more):
        self.send(time, tid, *facts, **more)
        self.machine.sleep(time, tid, RECEIVE)

    def answer(self, time, tid, *facts, **more):
        self.send(time, tid, *facts, **more)
        self.machine.sleep(time, tid, POLL)

    def resend(self, time, syn=0):
        self.machine.at(time, 0, RETRANSMIT, struct.pack("<IHHBB2x", self.link.first[0], 0, 0, self.side, syn), 0)

    def change(self, time, tid, change, connected=True):
        first = self.link.first if connected else (self.link.first[0], 0)
        self.machine.at(time, tid, SOCKET, struct.pack(
            "<Q2I10xH4B2H2B2x", self.key if connected else 0, *first, 0xffff, *self.link.called, 0, self.link.port, change, self.side))


class Link:
    """A connection. With `nat`, neither end sees the other's own address, nor the server the client's port."""

    def __init__(self, chance, client, server, port=80, kind=TCP, nat=False, offset=0, protocol=HTTP, flags=0):
        self.kind, self.port, self.offset, self.protocol, self.flags = kind, port, offset, protocol, flags
        self.first = (chance.getrandbits(32), chance.getrandbits(32)) if kind == TCP else (0, 0)
        self.called = (192, 0, 2, server.address[3]) if nat else server.address
        own = (client.address, chance.randrange(32768, 46000))
        self.client = End(self, client, 0, own, (self.called, port))
        self.server = End(self, server, 1, ((198, 51, 100, 1), chance.randrange(46000, 60000)) if nat else own,
                          (server.address, port))


def call(link, time, client, server, serve, there=50 * US, back=50 * US, lost=None, **request):
    """One exchange, in which `serve` takes the time of the read and gives that of the reply. Returns its end.

    `lost` is the end whose first copy never arrives."""
    pause = 200 * MS
    link.client.ask(time, client, **request)
    if lost is link.client:
        link.client.resend(time := time + pause)
    link.server.read(time + there, server, **request)
    time = serve(time + there)
    answers = [(None, number) for _, number in request.get("operations", ())]
    link.server.answer(time, server, operations=answers)
    if lost is link.server:
        # The reply would have acknowledged the request.
        link.client.resend(time + pause - MS)
        link.server.resend(time := time + pause)
    link.client.read(time + back, client, operations=answers)
    return time + back
