# SPDX-License-Identifier: MIT
"""Every reader on a made-up event loop, whose spans have fields and handles. Times are in ms."""
import struct
from pathlib import Path

from etaptest import equal, json_lines, rows, run
from synthetic import ACCEPTED, CONNECTED, HOSTILE, START, STRING, UNIX, UNSIGNED, WORDS, Recording
from viewers import ERRORS, babeltrace, perfetto

MS = 10**6
BEGIN, END, RESUME, SUSPEND = range(4)
JOB, JOB_WITH_ID, JOB_WITH_STATUS, PARSE, PARSE_WITH_SIZE, ITEM, SAMPLE = *range(1100, 1106), 32768
LOOP, WORKER, SERVER = 10, 11, 20
PHASE = [("phase", 1, UNSIGNED, 4, "begin,end,resume,suspend"), ("guessed", 1, UNSIGNED), ("depth", 2, UNSIGNED)]


def scene(path, with_call):
    made = Recording()
    made.thread(LOOP, "loop")
    made.thread(WORKER, "worker", pid=LOOP)
    made.thread(SERVER, "server")
    made.channel(1, UNIX, (LOOP, CONNECTED, 0, (0,) * 4), (SERVER, ACCEPTED, 0, (0,) * 4))
    for number, name, more in ((JOB, "job", ""), (JOB_WITH_ID, "job", "id"), (JOB_WITH_STATUS, "job", "status"),
                               (PARSE, "parse", ""), (PARSE_WITH_SIZE, "parse", "size")):
        made.event(number, f"user.{name}", [*PHASE, ("handle" if name == "job" else "span", 4, UNSIGNED),
                                            *[(more, 8, UNSIGNED)] * bool(more)], kind=1)
    made.event(ITEM, "user.item", [("sku", 4, STRING)])
    made.event(SAMPLE, "prof.sample", [("function", 4, STRING), ("stack", 4, WORDS), ("hz", 4, UNSIGNED),
                                       ("flags", 2, UNSIGNED), ("lost", 2, UNSIGNED)])

    def edge(time, event, phase, number, *fields, thread=LOOP):
        depth = 0xffff if event < PARSE else 0
        made.add(time * MS, thread, event, struct.pack(f"<BxHI{len(fields)}Q", phase, depth, number, *fields),
                 cpu=thread != LOOP)

    def item(time, sku):
        made.add(time * MS, LOOP, ITEM, struct.pack("<HH4x", 8, len(sku)) + sku)

    def sample(time, function):
        made.name(280, time, struct.pack("<IHH", 0, 0, 0) + function + b"\0\0app\0\0")
        made.add(time * MS, LOOP, SAMPLE, struct.pack("<4HI2HQ", 24, len(function), 16, 8, 999, 0, 0, time) + function)

    made.switch(0, 0, LOOP, state=0)
    made.switch(0, 0, WORKER, state=0, cpu=1)
    # Job 77 is held up by job 78, which keeps the loop busy.
    edge(1, JOB_WITH_ID, BEGIN, 1, 77)
    edge(1, JOB, RESUME, 1)
    item(2, HOSTILE)
    sample(3, b"first")
    edge(4, PARSE_WITH_SIZE, BEGIN, 9, 512)
    sample(5, b"parsing")
    edge(8, PARSE, END, 9)
    edge(11, JOB, SUSPEND, 1)
    sample(12, b"between")
    item(12, b"of no job")
    edge(13, JOB_WITH_ID, BEGIN, 2, 78)
    edge(13, JOB, RESUME, 2)
    sample(20, b"hog")
    edge(52, JOB, END, 2)
    edge(53, JOB, RESUME, 1)
    edge(60, JOB_WITH_STATUS, END, 1, 200)
    # Job 79 does not tell when it runs, and another thread finishes it.
    edge(61, JOB_WITH_ID, BEGIN, 3, 79)
    sample(62, b"unknown")
    edge(70, JOB, END, 3, thread=WORKER)
    if with_call:
        edge(80, JOB_WITH_ID, BEGIN, 4, 80)
        edge(80, JOB, RESUME, 4)
        made.send(81 * MS, LOOP, 1, channel=1)
        made.switch(81 * MS + 1, 0, SERVER, state=0, cpu=2)
        made.recv(81 * MS + 2, SERVER, 1, channel=1, cpu=2)
        edge(82, JOB, SUSPEND, 4)
        made.send(112 * MS, SERVER, 2, channel=1, end=1, cpu=2)
        made.recv(113 * MS, LOOP, 2, channel=1, end=0)
        edge(114, JOB, RESUME, 4)
        edge(115, JOB, END, 4)
    return made.save(path)


scene("call.etap", True)
scene("loop.etap", False)
jobs = {job["fields"]["id"]: job for job in rows("etap", "why", "--json", "--span", "job", "call.etap")}
equal({number: job["latency_ns"] / MS for number, job in jobs.items()}, {77: 59, 78: 39, 79: 9, 80: 35})
equal([(step["state"], step["span"], step["ns"] / MS, step["guess"]) for step in jobs[77]["path"]],
      [("running", "job", 3, False), ("running", "parse", 4, False), ("running", "job", 3, False),
       ("suspended", None, 42, True), ("running", "job", 7, False)])
equal([jobs[77]["culprit"][key] for key in ("request", "cause", "ns", "guess")], [jobs[78]["request"], "queued", 42 * MS, True])
equal(jobs[77]["fields"], {"id": 77, "status": 200})
equal([(event["event"], (event["time"] - START) / MS, event["duration"]) for event in jobs[77]["events"]],
      [("user.item", 2, None), ("user.parse", 4, 4 * MS)])
equal([(step["state"], step["tid"], step["guess"]) for step in jobs[79]["path"]], [("untracked", WORKER, True)])
equal([jobs[80]["culprit"][key] for key in ("comm", "guess")], ["server", False])
text = run("etap", "why", "--span", "job", "call.etap").stdout
assert "span job id=77 status=200 of loop" in text and "parse size=512" in text and "\x1b" not in text, text

by_id = rows("etap", "stat", "--json", "--by", "id", "-e", "user.job", "call.etap")
equal({row["object"]: row["max"] / MS for row in by_id if "object" in row}, {"id=77": 59, "id=78": 39, "id=79": 9, "id=80": 35})
equal([row["count"] for row in rows("etap", "stat", "--json", "call.etap") if row.get("event") == "user.job"], [4])


def sampled(*options):
    done = run("etap", "prof", "--format", "folded", *options, "call.etap")
    return sorted(line.split()[0].split(";")[-1] for line in done.stdout.splitlines()), done.stderr


functions, warning = sampled("--span", "job")
equal(functions, ["first", "hog", "parsing"])
assert "1 of 4 spans do not tell when they run" in warning, warning
equal(sampled("--span", "parse")[0], ["parsing"])
equal(sampled("--span", "job", "--from", "+15ms")[0], ["hog"])
assert "no span 'none'" in sampled("--span", "none")[1]

# A report turns to spans only if there is no other request.
assert "id=77" in run("etap", "report", "-o", "-", "loop.etap").stdout
assert "id=77" not in run("etap", "report", "-o", "-", "call.etap").stdout
assert "id=77" in run("etap", "report", "--span", "job", "-o", "-", "call.etap").stdout

hops = [span for line in json_lines(run("etap", "export", "-f", "otlp", "--span", "job", "-o", "-", "call.etap").stdout)
        for resource in line["resourceSpans"] for span in resource["scopeSpans"][0]["spans"]]
names = {span["spanId"]: span["name"] for span in hops}
equal(([*names.values()].count("job"), [names[span["parentSpanId"]] for span in hops if "parentSpanId" in span]), (4, ["job"]))
assert {"key": "etap.field.id", "value": {"intValue": "77"}} in [pair for span in hops for pair in span["attributes"]]

run("etap", "export", "--span", "job", "-o", "call.pftrace", "call.etap")
errors, slices, runs, slowest = perfetto(
    "call.pftrace", ERRORS,
    "select extract_arg(arg_set_id, 'debug.id'), extract_arg(arg_set_id, 'debug.status'), dur / 1000000, depth from slice "
    "where category = 'span' and name = 'job' order by ts",
    "select dur / 1000000, depth from slice where category = 'run' order by ts",
    "select count(*) from slice where category = 'slow request' and name like 'span job id=%'")
equal((errors, slowest), ([], [[4]]))
equal(slices, [[77, 200, 59, 0], [78, None, 39, 0], [79, None, 9, 0], [80, None, 35, 0]])
equal(runs, [[10, 1], [39, 1], [7, 1], [2, 1], [1, 1]])

run("etap", "export", "-o", "call.ctf", "call.etap")
equal([((time - START) / MS, rest.split('phase = ( "')[1].split('"')[0]) for time, name, _, rest in babeltrace(Path("call.ctf"))[0]
       if name == "user.job" and "handle = 1" in rest], [(1, "begin"), (1, "resume"), (11, "suspend"), (53, "resume"), (60, "end")])
assert "CTF has only records" in run("etap", "export", "--span", "job", "-o", "x.ctf", "call.etap", status=2).stderr
