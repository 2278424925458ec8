# SPDX-License-Identifier: MIT
"""Events, spans, counters and vouchers for the ETAP tracer.

    with etap.span("checkout", order=4711):
        etap.event("item", sku="kettle")
        etap.counter("stock", 9)

Without libetap or the kernel module, every call does nothing.
"""
from ._events import counter, enabled, event
from ._library import connect
from ._spans import Handle, Span, span, start, traced
from ._tasks import task_factory
from ._vouchers import Voucher, current_voucher, received_voucher, voucher

__all__ = ["Handle", "Span", "Voucher", "connect", "counter", "current_voucher", "enabled", "event",
           "received_voucher", "span", "start", "task_factory", "traced", "voucher"]

connect()
