# SPDX-License-Identifier: MIT
from etaptest import OUT, equal, rows

records = rows("etap", "dump", "--json", OUT / "refused.etap")
kept = sum(record["event"] == "stall.file_lock" for record in records)
lost = sum(record["fields"]["count"] for record in records if record["event"] == "etap.lost")
assert kept and lost, (kept, lost)
equal(kept + lost, int((OUT / "refusals").read_text()), "kept + lost")
