# SPDX-License-Identifier: MIT
"""What the programs of spans.sh did is known from their sources, and from the clock that app_spans read."""
from collections import Counter
from pathlib import Path

from etaptest import equal, rows, run

# The readers' clock is the CPU's counter, scaled, and the program's is the kernel's.
SLACK = 20_000_000
records = rows("etapdump", "--json", "-e", "user", "all.etap")


def requests(name, comm="app_spans"):
    return sorted(rows("etap", "why", "--json", "--span", name, "--client", comm, "all.etap"), key=lambda r: r["time"])


def inside(request):
    return [(event["event"].removeprefix("user."), event["fields"]) for event in request["events"]]


# Coroutines that overlap, and one that ends on another thread.
bounds = {int(line.split()[0]): [int(word) for word in line.split()[1:]] for line in Path("truth").read_text().splitlines()}
coroutines = requests("coroutine")
equal([inside(request) for request in coroutines], [[("began", {"id": number}), ("step", {"id": number})] for number in (1, 2, 3)])
for number, request in enumerate(coroutines, 1):
    least, most = bounds[number]
    assert least - SLACK <= request["latency_ns"] <= most + SLACK, (number, request["latency_ns"], least, most)
    assert request["culprit"]["guess"] and request["events"][0]["guess"], request
    equal([step["state"] for step in request["path"]], ["untracked"])
equal([r["fields"]["duration"] for r in records if r["event"] == "user.coroutine" and r["fields"]["phase"] == "end"],
      [request["latency_ns"] for request in coroutines])

job, = requests("job")
equal(job["fields"], {"id": 77, "verb": "GET"})
big = inside(job)[1][1]
assert big["text_cut"] and 4000 < len(big["text"]) < 4096 and set(big["text"]) == {"x"}
equal(inside(job), [("query", {"table": "t" * 40, "rows": -3, "cached": True}), ("big", big), ("/index", {"depth_": 0.5}),
                    ("depth of queue", {"value": 4})])
equal([event["duration"] is not None for event in job["events"]], [True, True, True, False])
assert "span job id=77 verb=GET of app_spans" in run("etap", "why", "--span", "job", "all.etap").stdout

parcel, = requests("parcel")
equal((parcel["fields"], inside(parcel)), ({"id": 5, "to": "door"}, [("packed", {}), ("delivered", {})]))
assert parcel["events"][0]["tid"] != parcel["events"][1]["tid"]
equal([r["fields"]["phase"] for r in records if r["event"] == "user.parcel"], ["begin", "resume", "suspend", "resume", "end"])
equal([r["fields"]["phase"] for r in rows("etapdump", "--json", "-e", "user.forgotten,task.exit", "all.etap")
       if r["event"] == "user.forgotten"], ["begin", "missing"])
equal([r for r in records if r["fields"].get("incomplete")], [])

# Each example's third order sleeps for 300 ms on the thread that the others need.
for comm, results in ("rust_shop", {}), ("python3", {"paid": True}):
    orders = requests("order", comm)
    equal([order["fields"] for order in orders],
          [{"number": number, "sku": sku, **results} for number, sku in ((1, "kettle"), (2, "teapot"), (3, "piano"))])
    for order in orders:
        equal([name for name, _ in inside(order)][:2], ["reserved", "print_receipt"])
        equal(inside(order)[0][1], {"shelf": "A7", "price": 19.5})
        assert not any(event["guess"] for event in order["events"])
    assert orders[2]["events"][1]["duration"] >= 300_000_000 - SLACK
    assert any(step["span"] == "print_receipt" and not step["guess"] for step in orders[2]["path"]), orders[2]["path"]
    assert all(step["guess"] for order in orders for step in order["path"] if step["state"] == "suspended")
    equal(sorted(r["fields"]["value"] for r in records if r["event"] == "user.stock" and r["comm"] == comm), [7, 8, 9])
    sales = [r for r in rows("etap", "why", "--json", "--client", comm, "all.etap") if r["kind"] == "voucher"]
    equal(list({sale["voucher"]: sale["name"] for sale in sales}.values()), ["sale"] * 3)

named = rows("etapdump", "--json", "names.etap")
equal(Counter(r["fields"]["n"] for r in named), Counter(2 * list(range(1034))))
equal([r for r in named if r["event"] not in (f"user.name {r['fields']['n']}", "user.(too many names)")], [])
# Two threads that race for one name may each use up a place.
assert 512 <= len({r["event"] for r in named}) - 1 <= 1024
