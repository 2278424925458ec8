# SPDX-License-Identifier: MIT
"""Events and counters."""
from __future__ import annotations

from . import _library
from ._sites import may_be_on, record


def enabled(name: str) -> bool:
    """False if a probe of this name would record nothing, so that costly values need not be made."""
    return _library.calls is not None and may_be_on(name)


def event(name: str, /, **fields: object) -> None:
    """Records `user.NAME`. A value that is no bool, int, float or bytes is recorded as its str()."""
    calls = _library.calls
    if calls is not None and may_be_on(name):
        record(calls, calls.etap_site_emit, _library.SITE_EVENT, name, fields)


def counter(name: str, value: float) -> None:
    """Records the present value of something that changes."""
    calls = _library.calls
    if calls is not None and may_be_on(name):
        record(calls, calls.etap_site_emit, _library.SITE_COUNTER, name, {"value": value})
