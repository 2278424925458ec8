# SPDX-License-Identifier: MIT
"""Compares the recording with what the workloads say they did, and with the kernel's own counters."""
import os

from _shared import facts, number, records, select
from etaptest import KERNEL, WITH_BPF, equal

found, told = records("trace.etap"), facts("kernel")
MS = 1000000


def thread(field):
    return field["tid"] if isinstance(field, dict) else field


writes = [row for row in select(found, "block.complete", op="write") if thread(row["owner"]) == told["pid"]]
equal([(row["disk"], row["sector"], row["bytes"], row["failed"]) for row in writes],
      [(open("disk").read().strip(), (2000 + 8 * i) * 8, 8192, False) for i in range(3)], "the writes")
for write in writes:
    (issue,) = select(found, "block.issue", op="write", sector=write["sector"])
    equal(thread(issue["owner"]), told["pid"], "the owner")
    assert 0 < write["ns"] <= (write["time"] - issue["time"]) * 1.01, (issue, write)

faults = [number(row["address"]) - told["map"] for row in select(found, "mem.fault", tid=told["pid"])]
equal([at // 4096 for at in faults if 0 <= at < 4 << 20], [100, 200, 300, 400], "the pages of major faults")
assert told["major"] >= 4

for name in filter(os.path.exists, ("calls", "calls32")):
    did, compat = facts(name), name == "calls32"
    for word, tid, waker, holder, value, kind in (("lonely", "pid", None, None, 0, "futex"),
                                                  ("plain", "waiter", "pid", None, 7, "futex"),
                                                  ("inherited", "waiter", "pid", "pid", 0, "futex_pi")):
        (begin,) = select(found, "futex.wait", pid=did["pid"], address=did[word])
        (end,) = select(found, "futex.waited", pid=did["pid"], address=did[word])
        equal((end["tid"], thread(end["waker"]) or None, thread(end["holder"]) or None, end["value"], end["kind"],
               end["timed"]), (did[tid], did.get(waker), did.get(holder), value, kind, word == "lonely"), word)
        assert end["time"] > begin["time"] and end["ns"] > 0
    equal([[row["ret"], row["compat"], *(number(row[f"arg{n}"]) for n in range(6))]
           for row in select(found, "syscall.flock", pid=did["pid"])],
          [[-9, compat, 900 + i, 2, 3, 4, 5, 6] for i in range(5)], "flock")
    equal([row["ret"] for row in select(found, "syscall.getppid", pid=did["pid"])], [did["parent"]])
    equal(len(select(found, "syscall.exit_group", pid=did["pid"])), 1)
    equal(len(select(found, "syscall.getuid32", pid=did["pid"])), int(compat))

convoy = facts("module")["convoy"]
begins, ends = select(found, "lock.wait", lock=convoy), select(found, "lock.waited", lock=convoy)
holds = select(found, "lock.held", lock=convoy, comm="hookholder")
holders = {record["tid"] for record in found if record["comm"] == "hookholder"}
equal((len(begins), len(ends), len(holds)), (3, 3, 0 if WITH_BPF else 3), "the convoy's waits and holds")
for begin, end in zip(begins, ends):
    (holder,) = {thread(begin["holder"]), thread(end["holder"]), thread(end["waker"])}
    assert holder in holders, (holder, holders)
    equal(end["kind"], "rtmutex" if KERNEL.endswith("rt") or KERNEL == "debug" else "mutex")
    assert end["site"].startswith("convoy_waiter+"), end
    assert begin["stack"][0] == end["site"] and any("vfs_write" in frame for frame in begin["stack"]), begin
    assert end["ns"] >= 30 * MS, end
for begin, hold in zip(begins, holds):
    equal(thread(begin["holder"]), hold["tid"], "the holder")
    assert hold["site"].startswith("convoy_holder+") and hold["ns"] >= 60 * MS, hold
equal(len(select(found, "lock.held", lock=convoy)), 2 * len(holds), "all holds of the convoy's mutex")

# The timeout of the lonely futex is a wake-up inside a timer's callback.
timers, by_timer = {}, []
for record in found:
    running = timers.setdefault((record["cpu"], record["tid"]), [])
    if record["event"] == "timer.timeout":
        running.append(record["fields"]["function"])
    elif record["event"] == "timer.done" and running:
        equal(record["fields"]["function"], running.pop())
    elif record["event"] == "sched.waking" and running:
        by_timer.append((thread(record["fields"]["target"]), running[-1]))
assert (told["pid"], "hrtimer_wakeup") in by_timer
sources = {(thread(row["target"]), row["source"]) for row in select(found, "sched.waking")}
assert (told["pid"], "timer") in sources, "the wake-up itself does not say that a timer made it"

# The sum of interrupts is that of their own records. Its hooks lie around theirs, or within them.
on_threads = [record for record in found if record["tid"]]
taken, hard, soft = (sum(record["fields"]["ns"] for record in on_threads if record["event"] == event)
                     for event in ("irq.taken", "irq.exit", "irq.soft_exit"))
assert hard / 2 < taken < 2 * (hard + soft), (taken, hard, soft)


def counted(window, label):
    def read(name):
        return sum(int(word) for line in open(name) if label in line for word in line.split()[1:1 + cpus])
    cpus = len(open("outer-before").readline().split())
    return read(f"{window}-after") - read(f"{window}-before")


local_timer = ("arch_timer", "arch_timer") if KERNEL == "arm64" else ("LOC:", "local_timer")
devices = {row["name"] for row in select(found, "irq.exit") if "-req" in row["name"]}
for label, event, wanted in [(local_timer[0], "irq.exit", {"name": local_timer[1]}),
                             (local_timer[0], "irq.enter", {"name": local_timer[1]}),
                             (" TIMER:", "irq.soft_exit", {"vector": "timer"}),
                             (" RCU:", "irq.soft_enter", {"vector": "rcu"}),
                             *((name, "irq.exit", {"name": name}) for name in devices)]:
    count = len(select(found, event, **wanted))
    assert counted("inner", label) <= count <= counted("outer", label), (label, event, count)
assert devices or KERNEL == "arm64"
