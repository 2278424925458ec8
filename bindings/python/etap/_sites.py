# SPDX-License-Identifier: MIT
"""Keeps a site for each combination of a name and fields, and turns values into its arguments."""
from __future__ import annotations

import ctypes
import struct
from typing import Any, Callable, Mapping

from . import _library
from ._library import ARG_BOOL, ARG_BYTES, ARG_F64, ARG_I64, ARG_STR, ARG_U64, RawField, RawSite, encode

# More than the module defines for all users together. Names past it are looked up again at each use.
_MAX_SITES = 32768
# The library refuses far fewer, and counts that.
_MAX_FIELDS = 255
_LAYOUTS = {ARG_U64: "Q8x", ARG_I64: "q8x", ARG_F64: "d8x", ARG_BOOL: "Q8x", ARG_STR: "QQ", ARG_BYTES: "QQ"}
# Where a bytes object's content lies. Asking ctypes at each probe would cost more than all the rest.
_SAMPLE = b"sample"
_CONTENT_OFFSET = (ctypes.cast(ctypes.c_char_p(_SAMPLE), ctypes.c_void_p).value or 0) - id(_SAMPLE)

Fields = Mapping[str, object]


class Site:
    __slots__ = ("raw", "address", "status", "pack")

    def __init__(self, library: ctypes.PyDLL, kind: int, name: str, fields: list[tuple[str, int]]) -> None:
        described = (RawField * len(fields))(*[RawField(encode(title), kind_of) for title, kind_of in fields])
        unbound = ctypes.addressof(ctypes.c_uint8.in_dll(library, "etap_site_unbound"))
        self.raw = RawSite(unbound, (0, _library.UNBOUND_SIZE), ctypes.sizeof(RawSite), kind,
                           min(len(fields), _MAX_FIELDS), 0, b"user", encode(name), described)
        self.address = ctypes.addressof(self.raw)
        self.pack = struct.Struct("=" + "".join(_LAYOUTS[kind_of] for _, kind_of in fields)).pack
        defined = library.etap_site_bind(self.address) == 0
        # The module's byte for the event, which is set while that is on.
        self.status = ctypes.c_uint8.from_address(self.raw.status) if defined else None


_sites: dict[tuple[object, ...], Site] = {}
# Events are turned on and off by name, so any one site tells for all that share its name.
_statuses: dict[str, ctypes.c_uint8] = {}


def may_be_on(name: str) -> bool:
    status = _statuses.get(name)
    return status is None or status.value != 0


def _convert(value: object) -> tuple[int, int | float | bytes]:
    if isinstance(value, bool):
        return ARG_BOOL, value
    if isinstance(value, int) and -2**63 <= value < 2**64:
        return ARG_I64 if value < 2**63 else ARG_U64, value
    if isinstance(value, float):
        return ARG_F64, value
    if isinstance(value, (bytes, bytearray, memoryview)):
        return ARG_BYTES, bytes(value)
    try:
        return ARG_STR, encode(str(value))
    except Exception:
        return ARG_STR, encode(f"<{type(value).__name__}>")


def record(library: ctypes.PyDLL, call: Callable[[int, bytes], Any], kind: int, name: str, fields: Fields) -> Site | None:
    """Gives the site and its arguments to `call`, and returns the site; None if its event is off."""
    types: list[int] = []
    words: list[int | float] = []
    alive: list[bytes] = []
    for field in fields.values():
        kind_of, value = _convert(field)
        types.append(kind_of)
        if isinstance(value, bytes):
            alive.append(value)
            words += id(value) + _CONTENT_OFFSET, len(value)
        else:
            words.append(value)
    key = (kind, name, *fields, *types)
    site = _sites.get(key)
    if site is None:
        site = Site(library, kind, str(name), list(zip(fields, types)))
        if len(_sites) < _MAX_SITES:
            _sites[key] = site
            if site.status is not None:
                _statuses[name] = site.status
    if site.status is None or not site.status.value:
        return None
    call(site.address, site.pack(*words))
    return site
