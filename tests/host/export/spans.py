# SPDX-License-Identifier: MIT
"""A known request becomes one OpenTelemetry span, and the names in it stay text."""
from _scene import scene
from etaptest import equal
from otlp import check_schema, export
from synthetic import HOSTILE, SHOWN

text, [span] = export(scene())
equal(span["resource"]["service.name"], HOSTILE.decode(errors="replace"))
assert SHOWN in span["attributes"]["etap.verdict"], span
equal(int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"]), 3100 - 1000)
assert all(letter >= " " for letter in text.replace("\n", "")), "a control byte went out as it was"
check_schema(text)
