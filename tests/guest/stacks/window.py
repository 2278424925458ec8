# SPDX-License-Identifier: MIT
from _stacks import listed, within
from etaptest import OUT, equal, scale

for runs in scale(["own"], ["own", "sampler", "none"], ["own"]):
    records = listed(runs)
    assert within(records, "stack.wait", "take_lock", "exported_caller", "main"), records
    assert within(records, "stack.wait", "nap_with_lock", "holder"), records
    equal(bool(within(records, "stack.run", "burn", "compute", "main")), runs != "none", f"samples with {runs}")
    # There is room for one, and the named process comes before the one that began to wait later.
    (hung,) = (record for record in records if record["waiting"])
    equal(hung["pid"], int((OUT / "named").read_text()), "the thread that still waits")
    assert within([hung], "stack.wait", "hang", "main"), hung
