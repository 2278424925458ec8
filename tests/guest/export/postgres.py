# SPDX-License-Identifier: MIT
"""Each real reader finds in the export of a PostgreSQL recording what etapdump finds in the recording."""
import collections
import shutil
from pathlib import Path

from browser import Browser
from etaptest import equal, rows, run
from viewers import ERRORS, babeltrace, perfetto

truth = dict(line.split() for line in Path("truth").read_text().splitlines())
records = rows("etapdump", "--json", "postgres.etap")
events = collections.defaultdict(list)
for record in records:
    events[record["event"]].append(record)
assert not events["etap.lost"] and len(events["ipc.send"]) > 360 and events["prof.sample"]

LTTNG = {"sched.switch": "sched_switch", "sched.waking": "sched_waking", "task.fork": "sched_process_fork",
         "task.exec": "sched_process_exec", "task.exit": "sched_process_exit", "irq.enter": "irq_handler_entry",
         "irq.exit": "irq_handler_exit", "irq.soft_enter": "irq_softirq_entry", "irq.soft_exit": "irq_softirq_exit"}
run("etap", "export", "--format", "ctf", "postgres.etap")
read, warnings = babeltrace("postgres.ctf")
equal(warnings, "")
assert sorted(event[:3] for event in read) == sorted(
    (record["time"], LTTNG.get(record["event"], record["event"]), record["cpu"]) for record in records)
metadata = Path("postgres.ctf/metadata").read_text()
assert f'hostname = "{truth["host"]}"' in metadata and truth["boot_id"] in metadata
shutil.rmtree("postgres.ctf")
print(len(read), "events in CTF")

run("etap", "report", "--slowest", "5", "postgres.etap")
with Browser() as page:
    page.open("postgres.html")
    requests, pairs, locks = page.texts(".request"), page.texts(".pair"), page.texts(".lock")
    assert any("nightly <report>" in text and "timer" in text for text in requests), requests
    assert any(row.startswith("pgbench\tpostgres\ttcp\t") for row in pairs), pairs
    assert any(truth["inversion"] in row for row in locks), locks
    assert "postgres" in page.texts(".flame-plot")[0], "the flame graph was not drawn"
    for scheme in "light", "dark":
        page.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        page.screenshot(f"{scheme}.png")
assert Path("light.png").read_bytes() != Path("dark.png").read_bytes()

run("etap", "export", "--format", "perfetto", "postgres.etap")
errors, switches, slices, flows, spans, counts, samples, origin, names, interrupts = perfetto(
    "postgres.pftrace", ERRORS,
    "select ts, cpu, tid from sched join thread using (utid) order by 1, 2",
    "select category, count(*) from slice where extract_arg(arg_set_id, 'debug.incomplete') is null group by 1",
    "select a.ts, b.ts from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 2",
    "select name, depth, count(*) from slice where category = 'span' and dur > 1000000 group by 1, 2",
    "select value from counter join counter_track t on t.id = track_id where name = 'depth' order by ts",
    "select ts, f.name from perf_sample join stack_profile_callsite c on c.id = callsite_id "
    "join stack_profile_frame f on f.id = frame_id order by ts",
    "select extract_arg(arg_set_id, 'debug.boot_id') from slice where name = 'recording'",
    "select distinct name from process",
    "select ts + dur, dur from slice where category in ('irq', 'timer') and name != 'irq.taken' order by 1, 2")
equal(errors, [], "Perfetto's import errors")
assert switches == sorted([record["time"], record["cpu"], record["fields"]["next"]] for record in events["sched.switch"])
sends = collections.defaultdict(set)
for record in events["ipc.send"]:
    sends[record["fields"]["id"]].add(record["time"])
paired = [record for record in events["ipc.recv"] if record["fields"]["id"] in sends]
equal([flow[1] for flow in flows], sorted(record["time"] for record in paired), "the arrows' ends")
assert all(flow[0] in sends[record["fields"]["id"]] for flow, record in zip(flows, paired))


def times(*names):
    return sorted(record["time"] for name in names for record in events[name])


def count(*names):
    return len(times(*names))


slices = dict(slices)
for category, wanted in {
        "irq": count("irq.exit", "irq.soft_exit", "irq.taken"), "timer": count("timer.done"), "futex": count("futex.waited"),
        "lock": count("lock.waited"), "task": count("task.fork", "task.exec", "task.exit", "task.rename"),
        "ipc": count(*(name for name in list(events) if name.startswith("ipc.") and name != "ipc.importance")),
        "span": 20, "user": 10}.items():
    equal(slices.get(category, 0), wanted, f"the number of {category} slices")
assert sorted(end for end, _ in interrupts) == times("irq.exit", "irq.soft_exit", "timer.done")
assert len(set(times("irq.enter", "irq.soft_enter", "timer.timeout")) & {end - ns for end, ns in interrupts}) \
    > 0.98 * len(interrupts), "interrupts do not begin at their entries"
assert slices["request"] > 180
equal(spans, [["inner", 1, 10], ["outer", 0, 10]])
equal(counts, [[value] for value in range(10)])
equal([sample[0] for sample in samples], sorted(record["time"] for record in events["prof.sample"]))
equal(origin, [[truth["boot_id"]]])
assert ["postgres"] in names and ["pgbench"] in names and ['<b>"\\x1b\\xff\\'] in names, names
print(len(switches), "switches,", sum(slices.values()), "slices,", len(flows), "flows,", len(samples), "samples")
