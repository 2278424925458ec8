# SPDX-License-Identifier: MIT
"""Loads libetap, and declares what <etap/site.h> and <etap/voucher.h> do."""
from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_uint, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

ARG_U64, ARG_I64, ARG_F64, ARG_BOOL, ARG_STR, ARG_BYTES = 1, 2, 3, 5, 16, 17
SITE_EVENT, SITE_COUNTER, SITE_SPAN_WITH, SITE_HANDLE = 0, 2, 3, 4
# The second word of a new site's `bound`, as ETAP_SITE_INIT sets it.
UNBOUND_SIZE = 0x40000000


class RawField(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("type", c_uint)]


class RawSite(ctypes.Structure):
    _fields_ = [("status", c_void_p), ("bound", c_uint32 * 2), ("size", c_uint16), ("kind", c_uint8),
                ("nfields", c_uint8), ("flags", c_uint32), ("subsystem", c_char_p), ("name", c_char_p),
                ("fields", POINTER(RawField))]


# Arrays of struct etap_arg are passed as bytes.
_PROTOTYPES: dict[str, tuple[type | None, list[type]]] = {
    "etap_connect": (c_int, []),
    "etap_site_bind": (c_int, [c_void_p]),
    "etap_site_emit": (None, [c_void_p, c_char_p]),
    "etap_site_begin_with": (None, [c_void_p, c_char_p]),
    "etap_site_end_with": (None, [c_void_p, c_char_p]),
    "etap_handle_start": (c_uint64, [c_void_p, c_char_p]),
    "etap_handle_resume": (None, [c_uint64]),
    "etap_handle_suspend": (None, [c_uint64]),
    "etap_handle_finish": (None, [c_uint64, c_void_p, c_char_p]),
    "etap_voucher_create": (c_uint64, [c_char_p]),
    "etap_voucher_from_traceparent": (c_uint64, [c_char_p, c_char_p]),
    "etap_voucher_adopt": (c_uint64, [c_uint64]),
    "etap_voucher_current": (c_uint64, []),
    "etap_voucher_received": (c_uint64, []),
}

# None until the process is attached to the module.
calls: ctypes.PyDLL | None = None


def _load() -> ctypes.PyDLL | None:
    try:
        # A PyDLL keeps the interpreter's lock, so that a probe never makes its thread wait for it.
        library = ctypes.PyDLL("libetap.so.1")
        for name, (result, arguments) in _PROTOTYPES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError):
        return None
    return library


def connect() -> bool:
    """Attaches to the module, as the import did if it could. Tells whether probes can record."""
    global calls
    if calls is None:
        library = _load()
        if library is not None and library.etap_connect() == 0:
            calls = library
    return calls is not None


def encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
