# SPDX-License-Identifier: MIT
from _check import blames, steps, why

for case in "disk", "fault":
    [request] = why("disk", "--client", f"c-{case}")
    blames(request, f"s-{case}", case)
    assert any(step["cause"] == case and step["detail"] == "vda" for step in steps(request["path"])), request
