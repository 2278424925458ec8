# SPDX-License-Identifier: MIT
import json

from etaptest import equal, json_lines

pid, spoiled = map(int, open("truth").read().split())
records = json_lines(open("dump").read())
equal({r["event"] for r in records}, {"user.probe", "etap.corrupt"})
equal({(r["pid"], r["tid"], r["comm"]) for r in records}, {(pid, pid, "bad_calls")})
equal(sum(r["event"] == "etap.corrupt" for r in records), spoiled, "corrupt batches")
# Probe 2 survives only where a flush came before the scribbling. Probe 3 shows that the page recovers.
equal([r["fields"]["id"] for r in records if r["event"] == "user.probe" and r["fields"]["id"] != 2], [1, 3])
info = json.load(open("info"))
equal((info["corrupt"], info["dropped"]), (spoiled, 0))
