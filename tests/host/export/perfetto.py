# SPDX-License-Identifier: MIT
"""Perfetto's trace processor reads back what a known recording holds."""
import gzip
import re

from _requests import Script
from _scene import SHOP_DB, WEB, latency, scene
from etaptest import ROOT, equal, run
from synthetic import HOSTILE, SHOWN, START
from viewers import ERRORS, perfetto

LANE = f"select ts - {START}, dur, name from sched join thread using (utid) order by ts, sched.id"
SLICES = ("select ts - %d, dur, slice.name, depth, extract_arg(arg_set_id, 'debug.incomplete') is not null "
          "from slice where category = '%%s' order by ts" % START)
FLOWS = (f"select a.ts - {START}, b.ts - {START} from flow join slice a on a.id = slice_out "
         "join slice b on b.id = slice_in order by b.ts")
path = scene()


def load(options, *queries):
    run("etap", "export", "-o", "out.pftrace", *options, path)
    return perfetto("out.pftrace", *queries)


errors, lane, states, spans, flows, counters, odd, lost, plain, foreign, requests = load(
    (), ERRORS, LANE,
    f"select ts - {START}, state, io_wait from thread_state join thread using (utid) where tid = 20 order by ts",
    SLICES % "span", FLOWS,
    "select t.name, value, pid from counter join process_counter_track t on t.id = track_id join process using (upid)",
    "select name, key, display_value from slice join args using (arg_set_id) "
    "where category = 'user' and name != 'plain' order by args.id",
    SLICES % "etap",
    f"select ts - {START}, thread.name, pid from slice join thread_track t on t.id = track_id join thread using (utid) "
    "join process using (upid) where slice.name = 'plain' order by ts",
    "select tid from thread where name = 'outsider'",
    f"select category, ts - {START}, dur from slice where category like '%request' order by 1")
equal(errors, [["ftrace_cpu_has_data_loss"]] * 2, "Perfetto's complaints")
equal([row[::2] for row in lane[:7]], [[0, "client"], [1200, SHOWN], [2000, "outsider"], [3000, SHOWN],
                                       [3200, "client"], [5000, "(records lost)"], [7000, "helper"]])
equal([row[:2] for row in states], [[1100, "R"], [1200, "Running"], [2000, "D"], [2500, "R"], [3000, "Running"],
                                    [3200, "S"]])
equal(states[2][2], 1, "io_wait")
equal(spans, [[100, 3900, "outer", 0, 0], [200, 100, "inner", 1, 1], [300, 100, "inner", 1, 0]])
equal(flows, [[1000, 1300], [1000, 1400], [3100, 3300]])
equal(counters, [["depth", -7, 10]])
equal([(row[0], row[2]) for row in odd], [(SHOWN, value) for value in ("-5", "0.5", SHOWN, "3c69", SHOWN)])
equal([row[:2] for row in lost if row[2] == "records lost"], [[5000, 1000], [5500, 100]])
equal(plain, [[4200, "helper", 20], [4300, "helper", 20], [4500, "helper", 20], [8200, "first", 40],
              [8700, "second", 40]])
assert foreign[0][0] > 1 << 22, "a task from outside took a local id"
equal(requests, [["request", 1000, latency()], ["slow request", 1000, latency()]])

errors, lane, spans, flows = load(("--from", "+350ns", "--to", "+2200ns"), ERRORS, LANE, SLICES % "span", FLOWS)
equal(errors, [])
equal([row[::2] for row in lane], [[350, "client"], [1200, SHOWN], [2000, "outsider"]])
equal(spans, [[350, 1850, "outer", 0, 0], [351, 49, "inner", 1, 0]])
equal(flows, [[1000, 1300], [1000, 1400]])

errors, lane, spans, flows = load(("--pid", "20", "--to", "+4us"), ERRORS, LANE, SLICES % "span", FLOWS)
equal((errors, spans, len(flows)), ([], [], 3))
equal([row[::2] for row in lane], [[1200, SHOWN], [2000, "(others)"], [3000, SHOWN], [3200, "(others)"]])

made, client, server, holder = Script(), (10, "client", WEB), (20, "postgres", SHOP_DB), (21, "holder", SHOP_DB)
made.step(900, "timer", server, "waiting", other=holder, stack=[("schedule", None, 0, True), ("WaitLatch", "latch.c", 517, False)])
made.step(900, "timer", holder, depth=1, client=client, request=30, operation="SELECT pg_sleep(?)",
          stack=[(HOSTILE, "misc.c", 0, False)])
made.request(31, START + 7000, 900, "UPDATE acct SET v = ?", client=client, server=server, protocol="postgresql",
             status="40P01", failed=True, has_steps=True)
errors, names, arguments, recorded = perfetto(
    made.perfetto(path, "made.pftrace"), ERRORS, f"select name from slice where category = 'request' and ts = {START + 7000}",
    f"select category, key, display_value from slice join args using (arg_set_id) where ts = {START + 7000}",
    f"select extract_arg(arg_set_id, 'debug.server_container') from slice where category = 'request' and ts = {START + 1000}")
equal(errors, [["ftrace_cpu_has_data_loss"]] * 2, "Perfetto's complaints")
equal((names, recorded), ([["UPDATE acct SET v = ?"]], [["shop-db"]]))
facts = {"operation": "UPDATE acct SET v = ?", "protocol": "postgresql", "status": "40P01", "failed": "true",
         "address": "tcp :5432", "server_container": "shop-db", "client_unit": "web.service", "client_container": None}
for category, wanted in {
        "request": facts,
        "slow request": {**facts, "culprit_container": "shop-db", "culprit_request": "30",
                         "culprit_operation": "SELECT pg_sleep(?)", "culprit_stack[0]": f"{SHOWN} misc.c"},
        "step": {"container": "shop-db", "stack[0]": "schedule [kernel]", "stack[1]": "WaitLatch latch.c:517"}}.items():
    read = {key: value for each, key, value in arguments if each == category}
    equal({key: read.get(f"debug.{key}") for key in wanted}, wanted, f"the arguments of the {category}")

# Perfetto shows a build id's bytes in hex; given hex, it would show the hex of that.
path = ROOT / "tests/fixtures/format-1.etap"
run("etap", "prof", "-o", "stored.pb.gz", path)
build_ids = {text.decode() for text in re.findall(rb"\x28([0-9a-f]{40})", gzip.open("stored.pb.gz").read())}
assert build_ids
equal({row[0] for row in load((), "select build_id from stack_profile_mapping where build_id != ''")[0]}, build_ids)
