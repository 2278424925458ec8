# SPDX-License-Identifier: MIT
"""Compares the send that each receive names with the bytes that its reader really got."""
import array
from collections import defaultdict

import etaptest

AFTER_GO = 1000000
COUNT = int((etaptest.OUT / "count").read_text())


def check_reader(log, receives, sends, paired):
    """The capture began in mid-traffic, so the two are lined up from their ends."""
    runs = array.array("I", log.read_bytes())
    left = value = 0
    for receive in reversed(receives):
        send, size = sends.get(receive.id), receive.bytes or 1
        if receive.id and not send:
            assert receive.voucher < AFTER_GO, f"{log.name}: no send for {receive}"
        while size:
            if not left:
                left, value = divmod(runs.pop(), 256)
            assert not receive.id or receive.voucher % 251 == value, f"{log.name}: {receive} got {value}"
            step = min(size, left)
            size, left = size - step, left - step
        if send:
            etaptest.equal((receive.voucher, receive.channel), (send.voucher, send.channel), log.name)
            assert send.time <= receive.time, f"{log.name}: {receive} comes before its send"
            assert receive.signal or receive.end != send.end, f"{log.name}: {receive} is at the sender's end"
            paired[send.voucher] += receive.bytes or 1


def check(folder, records, least_share):
    sends, receives, sent = {}, defaultdict(list), defaultdict(lambda: defaultdict(int))
    for record in records:
        if record.event == "send" and record.comm.startswith("writer"):
            if record.voucher >= AFTER_GO:
                etaptest.equal("part" in record.flags, record.id in sends, f"being a later piece, in {record},")
            sends.setdefault(record.id, record)
            sent[record.pid, record.channel][record.voucher] += record.bytes or 1
        elif record.event == "recv" and record.comm.startswith("reader"):
            receives[record.pid, record.comm].append(record)
    for first in sorted(folder.glob("*,reader0")):
        kind, pid = first.name.rsplit(",", 2)[:2]
        pid, paired = int(pid), defaultdict(int)
        # Threads that splice also have pipes of their own.
        shared = {r.channel for n in "01" for r in receives[pid, "reader" + n] if (pid, r.channel) in sent}
        etaptest.equal(len(shared), 1, f"the number of channels of {kind}")
        for log in folder.glob(f"{kind},{pid},reader?"):
            mine = [r for r in receives[pid, log.name.rsplit(",", 1)[1]] if r.channel in shared]
            check_reader(log, mine, sends, paired)
        wanted = sent[pid, shared.pop()]
        whole = sum(0 < paired[n] == wanted[n] for n in range(AFTER_GO, AFTER_GO + COUNT))
        print(f"{kind}: {whole} of {COUNT} paired, 0 wrong")
        assert whole >= COUNT * least_share(kind), kind


def check_all(records, least_share=lambda kind: 0.999):
    """records(path) gives a recording's messages, each with its number as its voucher."""
    paths = sorted(etaptest.OUT.glob("*/traffic.etap"))
    assert paths
    for path in paths:
        check(path.parent, records(path), least_share)
