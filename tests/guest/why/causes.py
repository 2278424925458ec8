# SPDX-License-Identifier: MIT
from _check import blames, steps, truth, why
from etaptest import OUT, WITH_BPF, equal, run

known = truth()
ANSWERS = {
    "cpu": ("s-cpu", "cpu"),
    "runqueue": ("x-runqueue", "runqueue"),
    "queued": ("s-queued", "queued", "x-queued"),
    "lock": ("x-lock", "lock"),
    "timer": ("s-timer", "timer"),
    "disk": ("s-disk", "disk"),
    "fault": ("s-fault", "fault"),
    "irq": ("s-irq", "irq"),
    "remote": (0, "remote"),
    "greeting": ("s-greeting", "timer"),
    "chain": ("x-chain", "timer"),
    "span": ("s-span", "timer"),
    "early": (known["shell"], "timer"),
}
found = {}
for case, answer in ANSWERS.items():
    [found[case]] = why("causes", "--client", f"c-{case}")
    blames(found[case], *answer)
    equal(found[case]["began_earlier"], case == "early")
    assert found[case]["latency_ns"] > 0.25e9, found[case]
for case, detail in ("disk", "nullb0"), ("fault", "nullb0"), ("remote", "192.0.2.2"):
    equal(found[case]["culprit"]["detail"], detail)

# Spans and vouchers need the module.
if not WITH_BPF:
    [span] = why("causes", "--span", "handle")
    blames(span, "s-span", "timer")
    for request in span, found["span"]:
        equal({step["span"] for step in steps(request["path"]) if step["cause"] == "timer"}, {"backoff"})

    tasks = {request["name"]: request for request in why("causes", "--client", "c-pool")}
    blames(tasks["slow"], "x-pool", "cpu")
    blames(tasks["quick"], "x-pool", "queued", "c-pool")
    equal(tasks["quick"]["culprit"]["request"], tasks["slow"]["request"])

# Nothing here was throttled, frozen or kept from a file, so the events about that have no records.
dump = run("etapdump", OUT / "causes.etap").stdout
equal([name for name in ("quota.", "stall.thaw", "stall.file_") if f" {name}" in dump], [])
