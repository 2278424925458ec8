# SPDX-License-Identifier: MIT
"""Each writer gave its message's number in a probe. That takes the voucher's place in the check of pairs."""
from _messages import records
from _pairs import check_all


def numbered(path):
    of_thread, of_message = {}, {}
    for record in records(path):
        if record.event == "user.probe":
            of_thread[record.tid] = record.id
        # The last thread to end sends a SIGCHLD, which is no part of its latest message.
        elif record.event in ("send", "recv") and "kernel" not in record.flags:
            assert not record.voucher, record
            if record.event == "send" and record.tid in of_thread:
                of_message.setdefault(record.id, of_thread[record.tid])
            # A send whose probe came before the capture cannot be checked.
            record.voucher = of_message.get(record.id, 0)
            record.id = record.voucher and record.id
            if record.id or record.event == "recv":
                yield record


check_all(numbered)
