# SPDX-License-Identifier: MIT
"""Each writer logged the numbers and sizes of its messages. Those are laid over its sends from the end."""
from collections import defaultdict

from _messages import records
from _pairs import check_all


def number_sends(log, sends):
    """Gives the number of each send's id."""
    logged = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
    numbers, left = {}, 0
    for send in reversed(sends):
        if not left:
            number, left = logged.pop()
        left -= send.bytes
        assert left >= 0, f"{log.name}: {send} has bytes of two messages"
        assert numbers.setdefault(send.id, number) == number, f"{log.name}: {send} has the id of another"
    return numbers


def numbered(path):
    messages = [record for record in records(path) if record.event in ("send", "recv")]
    # Threads that splice also have pipes of their own, which no reader reads.
    read = {record.channel for record in messages if record.comm.startswith("reader")}
    sends, numbers = defaultdict(list), {}
    for record in messages:
        if record.event == "send" and record.comm.startswith("writer") and record.channel in read:
            sends[record.pid, record.comm].append(record)
    for (pid, name), of_writer in sends.items():
        (log,) = path.parent.glob(f"*,{pid},{name}")
        numbers |= number_sends(log, of_writer)
    for record in messages:
        record.voucher = numbers.get(record.id, 0)
        yield record


# A pipe with two writers and two readers may stay unknown, but must not be wrong.
check_all(numbered, lambda kind: 0 if kind.startswith("pipe,") else 0.999)
