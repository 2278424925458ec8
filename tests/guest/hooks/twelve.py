# SPDX-License-Identifier: MIT
"""Each witness must have seen just what the workload did."""
from collections import Counter, namedtuple

from _shared import facts, number, records, select
from etaptest import KERNEL, equal, json_lines

KINDS = "thread mutex semaphore futex event mailbox message_queue timer shared_memory".split()
STEPS = [f"object_{step}" for step in ("attach", "detach", "trytake", "take", "put")]
HOOKS = {"mem.malloc": "malloc", "mem.free": "free", "mem.pool_alloc": "mp_alloc", "mem.pool_free": "mp_free"}
FUNCTION = "known_timer_fires [hookload]"
Hit = namedtuple("Hit", "hook object size kind scope")

told, kernel, found = facts("truth"), facts("module"), records("trace.etap")
rounds = told["rounds"]
log = [Hit(line[0], *map(int, line[1:])) for line in map(str.split, open("module")) if line[0] != "is"]
equal(len(log), kernel["logged"], "the module's log")
truths = [(line[0], None if line[1] == "-" else int(line[1]), [int(word) for word in line[2:]])
          for line in map(str.split, open("truth")) if len(line) == 7]
equal(len(truths), 8, "the kinds that hookwork used")
truths += [("mutex", kernel["mutex"], [0, 0, 5 * rounds, 4 * rounds, 4 * rounds]),
           ("semaphore", kernel["semaphore"], [0, 0, 7 * rounds, 5 * rounds, 5 * rounds]),
           ("timer", kernel["stopped"], [0, 0, 0, rounds, rounds])]


def check_blocks(witness, hits, given, allocation, freeing):
    """Each block that the module was given shows once as allocated, in order, and then as freed."""
    blocks = [hit.object for hit in log if hit.hook == given]
    first = next(at for at, hit in enumerate(hits) if hit.hook == "malloc" and hit.size == 1237)
    ours = [at for at, hit in enumerate(hits) if at >= first and hit.hook == allocation and hit.object in blocks
            and (allocation != "malloc" or hit.size == 1237)]
    equal([hits[at].object for at in ours], blocks, f"{witness}: {allocation}")
    for at in ours:
        equal(next(hit.hook for hit in hits[at + 1:] if hit.object == hits[at].object and hit.hook != given),
              freeing, witness)


def check(witness, hits):
    for kind, identity, wanted in truths:
        of_kind = [hit for hit in hits if hit.hook in STEPS and KINDS[hit.kind] == kind]
        objects = {identity} if identity is not None else {hit.object for hit in of_kind if hit.hook == STEPS[0]}
        ours = [hit for hit in of_kind if hit.object in objects]
        counts = Counter(hit.hook for hit in ours)
        equal([counts[step] for step in STEPS], wanted, f"{witness}: {kind} {identity}")
        system_v = kind in ("mailbox", "semaphore", "shared_memory") and identity < 2**32
        scope = told["namespace"] if system_v else told["pid"] if kind == "futex" else 0
        equal({hit.scope for hit in ours}, {scope}, f"{witness}: the scope of a {kind}")
    check_blocks(witness, hits, "gave_malloc", "malloc", "free")
    equal(sum(hit.hook == "malloc" and hit.size == 20011 for hit in hits), 1, f"{witness}: the large block")
    check_blocks(witness, hits, "gave_pool", "mp_alloc", "mp_free")
    equal(sum(hit.hook == "timer_timeout" and hit.object == kernel["firing"] for hit in hits), rounds, witness)


def as_hit(record):
    event, fields = record["event"], record["fields"]
    if event == "timer.timeout":
        return Hit("timer_timeout", number(fields["timer"]), 0, 0, 0)
    if record["comm"] == "hookwork" and event in HOOKS:
        return Hit(HOOKS[event], number(fields["ptr"]), fields.get("bytes", 0), 0, 0)
    if record["comm"] == "hookwork" and event.startswith("object."):
        return Hit(event.replace(".", "_"), number(fields["object"]), 0, KINDS.index(fields["kind"]), fields["scope"])
    return None


check("module", log)
check("records", [hit for hit in map(as_hit, found) if hit])

equal({hit.size for hit in log if hit.hook == "timer_timeout"}, {kernel["function"]}, "the timer's function")
equal({row["function"] for row in select(found, "timer.timeout", timer=kernel["firing"])}, {FUNCTION})
equal([row["bytes"] for row in select(found, "mem.pool_alloc", pool="hookload_pool")], [328] * 16)
equal(len(select(found, "mem.pool_free", pool="hookload_pool")), 16)
assert all(row["site"].startswith("use_memory+") for row in select(found, "mem.malloc", bytes=1237))

# Most of the machine's timers end by expiring, which is a put too.
started, ended = (len(select(found, "object." + step, kind="timer")) for step in ("take", "put"))
assert 0.9 * started <= ended + 20, (started, ended)

switches = len(select(found, "sched.switch", comm="hooknap"))
assert 0 < switches <= told["switches"], (switches, told["switches"])
equal((kernel["switches_from"], kernel["switches_to"]), (switches, switches), "the module's switches")

# The module's hook was on for longer than the programs, and they for longer than the recording.
idles = select(found, "sched.idle")
assert kernel["idles"] >= len(idles) > 0, (kernel["idles"], len(idles))
equal({row["tid"] for row in idles}, {0}, "the idle threads")

if KERNEL != "debug":
    printed = json_lines(open("bpf.json").read())
    seen = [row["value"] for row in printed if row["map"] == "seen"]
    variables = {row["map"]: row["value"] for row in printed}
    equal(variables["overflows"], 0)
    check("BPF", [Hit(*(value[name] for name in Hit._fields)) for value in seen])
    equal({value["function"] for value in seen
           if value["hook"] == "timer_timeout" and value["object"] == kernel["firing"]}, {FUNCTION})
    equal((variables["switches_from"], variables["switches_to"]), (switches, switches), "the programs' switches")
    assert kernel["idles"] >= variables["idles"] >= len(idles), variables["idles"]
