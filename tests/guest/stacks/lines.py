# SPDX-License-Identifier: MIT
import re

from _stacks import steps
from etaptest import OUT, equal, rows, run

lines = {function: int(line) for function, line in map(str.split, (OUT / "lines").read_text().splitlines())}
(request,) = rows("etap", "why", "--json", "--command", "lines.etap")


def step_in(function):
    found = [step for step in steps(request["path"]) if function in (step["stack"] or ())]
    assert found, (function, request)
    step = max(found, key=lambda step: step["ns"])
    frame = step["frames"][step["stack"].index(function)]
    equal((frame["file"].rsplit("/")[-1], frame["line"]), ("known-waits.c", lines[function]), f"the place in {function}")
    return step


victim, holder, running = step_in("take_lock"), step_in("nap_with_lock"), step_in("compute")
equal(step_in("exported_caller"), victim)
equal((victim["cause"], holder["cause"], running["cause"]), ("lock", "timer", "cpu"))
equal(running["function"], "burn")
for step, call in ((victim, "futex"), (holder, "nanosleep")):
    assert any(frame["kernel"] and call in frame["function"] for frame in step["frames"]), step
equal(victim["stack"][-1], "_start", "the outermost frame")

text = run("etap", "why", "--request", request["request"], "--command", "lines.etap").stdout
assert re.search(rf"^ +take_lock +\S*known-waits\.c:{lines['take_lock']}$", text, re.M), text
assert "slept" not in text or "slept in nap_with_lock" in text, text
