# SPDX-License-Identifier: MIT
"""Vouchers: request ids that follow a thread's messages through other processes."""
from __future__ import annotations

import functools
import sys

from . import _library
from ._library import encode
from ._tasks import Resumable, may_suspend, running


def _adopt(number: int) -> int:
    return 0 if _library.calls is None else int(_library.calls.etap_voucher_adopt(number))


class _Adoption:
    """One `with` block's hold on a voucher."""

    def __init__(self, number: int, among: list[Resumable] | None) -> None:
        self.number = number
        self.among = among
        self.before = 0

    def resume(self) -> None:
        self.before = _adopt(self.number)

    def suspend(self) -> None:
        _adopt(self.before)


def _in_event_loop() -> bool:
    asyncio = sys.modules.get("asyncio")
    return asyncio is not None and asyncio._get_running_loop() is not None


@functools.lru_cache(maxsize=None)
def _warn_once() -> None:
    import logging

    logging.getLogger("etap").warning("a voucher in an asyncio task needs etap.traced or etap.task_factory; "
                                      "without them it would pass to other tasks, so it is not adopted")


class Voucher:
    """The thread or task holds it for one `with` block at a time. Another may use Voucher(it.id)."""

    __slots__ = ("id", "_adoption")

    def __init__(self, id: int) -> None:
        self.id = id
        self._adoption: _Adoption | None = None

    def __bool__(self) -> bool:
        return self.id != 0

    def __str__(self) -> str:
        """As ETAP's tools show it."""
        return f"{self.id:016X}"

    def __enter__(self) -> Voucher:
        if not self.id:
            return self
        suspends = may_suspend(sys._getframe(1))
        among = running.entered if suspends else None
        if suspends and among is None and _in_event_loop():
            _warn_once()
            return self
        self._adoption = _Adoption(self.id, among)
        if among is not None:
            among.append(self._adoption)
        self._adoption.resume()
        return self

    def __exit__(self, *exception: object) -> None:
        adoption, self._adoption = self._adoption, None
        if adoption is not None:
            if adoption.among is not None:
                adoption.among.remove(adoption)
            adoption.suspend()


def voucher(name: str = "", traceparent: str | None = None) -> Voucher:
    """A new voucher. With a valid W3C traceparent header, exported spans join that trace."""
    calls = _library.calls
    if calls is None:
        return Voucher(0)
    joined = calls.etap_voucher_from_traceparent(encode(name), encode(traceparent)) if traceparent else 0
    return Voucher(joined or calls.etap_voucher_create(encode(name)))


def current_voucher() -> Voucher:
    """The one that the thread holds, or else has borrowed from a message."""
    return Voucher(0 if _library.calls is None else _library.calls.etap_voucher_current())


def received_voucher() -> Voucher:
    """That of the first message in the thread's latest read."""
    return Voucher(0 if _library.calls is None else _library.calls.etap_voucher_received())
