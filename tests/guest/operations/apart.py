# SPDX-License-Identifier: MIT
from _replayed import check, unpacked
from etaptest import OUT, equal, rows, run

check("apart")
assert b"SECRET" not in unpacked(OUT / "apart.etap")
assert b"GET /orders" in unpacked(OUT / "apart.etap") and b"GET /orders" not in unpacked(OUT / "other.etap")
equal({request["protocol"] for request in rows("etap", "why", "--json", OUT / "none.etap")}, {None})
assert "SECRET" in run("etap", "why", "--json", OUT / "none.etap").stdout, "only --payload keeps raw bytes"

check("flood")
lost = rows("etap", "why", "--json", "--slowest", "1", OUT / "flood.etap")[0]["losses"]["unparsed_messages"]
assert 1900 < lost < 2200, lost
