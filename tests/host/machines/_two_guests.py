# SPDX-License-Identifier: MIT
"""What must follow from the files that _two-guests.sh leaves in a folder."""
import re

import otlp
from _paths import why
from etaptest import equal, rows, run

APPS_TRACE, APPS_SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def slowest(requests, operation):
    return next(request for request in requests if request["operation"] == operation and request["host"] == "web")


def check_paths(requests, truth):
    victim, hog = slowest(requests, "GET"), slowest(requests, "DEBUG SLEEP")
    culprit = victim["culprit"]
    equal((victim["client"]["pid"], victim["server"]["pid"], victim["join"]["guess"]), (truth["client12"], truth["redis"], False))
    equal([culprit[key] for key in ("comm", "pid", "host", "cause", "doing", "operation", "request")],
          ["redis-server", truth["redis"], "db", "queued", "timer", "DEBUG SLEEP", hog["request"]], "the culprit")
    equal((culprit["for"]["pid"], culprit["for"]["host"]), (truth["client10"], "web"), "the hog")


def check_spans(folder):
    web, db = ({span["attributes"].get("etap.operation"): span
                for span in sorted(otlp.decode((folder / f"{host}.otlp").read_bytes()), key=length)} for host in ("web", "db"))
    for operation in ("GET", "DEBUG SLEEP", "GET /slow"):
        client, server = web[operation], db[operation]
        equal([(span["resource"]["host.name"], span["kind"]) for span in (client, server)], [("web", 3), ("db", 2)])
        equal(client["traceId"], server["traceId"], "the trace")
        for one, other in ((client, server), (server, client)):
            equal(one["links"], [{"traceId": other["traceId"], "spanId": other["spanId"]}])
        equal((client.get("parentSpanId"), server["parentSpanId"]),
              (APPS_SPAN, APPS_SPAN) if operation == "GET /slow" else (None, client["spanId"]), "the parents")
    equal(db["GET /slow"]["traceId"], APPS_TRACE)
    assert "nginx" in db["GET /slow"]["attributes"]["etap.verdict"]
    equal(len({span["traceId"] for span in web.values()}), len(web), "the traces")


def length(span):
    return int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])


def check(folder):
    truth = {name: int(value) for host in ("web", "db") for name, value in map(str.split, (folder / f"{host}.truth").open())}
    recordings = [folder / "web.etap", folder / "db.etap"]
    databases = ["--db", folder / "web.db", "--db", folder / "db.db"]
    for sources in (recordings, databases):
        requests = why(*sources)
        check_paths(requests, truth)
        victim = slowest(requests, "GET")
        shown = run("etap", "why", "--request", victim["request"], *sources).stdout
        assert re.search(r"queued at redis-server \(\d+\) on db, which .* for redis-cli \(\d+\) on web.*: DEBUG SLEEP", shown), shown
        view, = why("--request", victim["join"]["request"], *sources)
        equal((view["host"], view["client"]["host"], view["operation"]), ("db", "web", "GET"), "the server's view")
    text = run("etap", "why", *recordings).stdout
    ahead = re.search(r"By the clock of web, db is (\d+) s ahead", text)
    assert ahead and abs(int(ahead[1]) - 3600) < 600, text
    query = slowest(why(*recordings), "A shop.test")
    equal((query["server"]["comm"], query["join"]["guess"]), ("dnsmasq", False))
    alone = next(request for request in rows("etap", "why", "--json", recordings[0]) if request["operation"] == "GET")
    equal((alone["culprit"]["cause"], alone["culprit"]["host"], alone["join"]), ("remote", None, None), "web by itself")
    check_spans(folder)
