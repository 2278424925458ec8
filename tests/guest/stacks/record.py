# SPDX-License-Identifier: MIT
import re

from _stacks import listed, within
from etaptest import OUT, equal, rows

records = listed("all")

# Only exported_caller and main have names, and the static functions beside them must not get those.
(wait,) = within([record for record in records if record["comm"] == "stripped"], "stack.wait", "exported_caller", "main")
callee = wait["stack"][wait["stack"].index("exported_caller") - 1]
assert re.fullmatch(r"stripped\+0x[0-9a-f]+", callee), wait
for record in records:
    if record["comm"] == "stripped":
        assert record["stack"].count("exported_caller") + record["stack"].count("main") <= 2, record

assert within(records, "stack.wait", "victim"), "the crowd left no room for the victim"
idlers = within(records, "stack.wait", "idle")
dropped = rows("etap", "info", "--json", "all.etap")[0]["losses"].get("stacks", 0)
# One that was not yet asleep when the others woke has had no long wait.
assert idlers and len(idlers) + dropped >= 200, (len(idlers), dropped)
equal(bool(dropped), "dropped" in (OUT / "warnings").read_text(), "whether the user heard of a loss")
equal(len({record["number"] for record in records}),
      len({(record["number"], tuple(record["stack"])) for record in records}), "the number of stacks")
assert len({record["number"] for record in idlers}) <= 4, "equal stacks share a number"

(hung,) = within(records, "stack.wait", "hang", "main")
equal((hung["pid"], hung["waiting"], hung["cut"]), (int((OUT / "hung").read_text()), 1, 0), "the hung thread")
assert any("sys_pause" in function or "ppoll" in function for function in hung["stack"]), hung

equal(listed("none"), [], "the stacks under --no-stacks")
