# SPDX-License-Identifier: MIT
"""In Chromium, by mouse and keyboard, a report picks, filters, sorts and links requests that were made by hand."""
import math
import random
import re
from pathlib import Path
from urllib.parse import parse_qsl

from _requests import BATCH, HOLDER, MS, POSTGRES, S, Script
from browser import Browser
from etaptest import SEED, equal, scale
from synthetic import HOSTILE, SHOWN

ZERO = 5 * S
UPDATE, SLEEP = "UPDATE acct SET v = v + ? WHERE id = ?", "SELECT pg_sleep(?)"
WAIT = [("schedule", None, 0, True), ("WaitLatch", "latch.c", 517, False), ("ProcSleep", "proc.c", 0, False)]
NS = {"ns": 1, "us": 1e3, "ms": MS, "s": S}
generator = random.Random(SEED)


def shop():
    """Request 31 waits for 30. Nothing else comes near them."""
    made = Script()
    for number in generator.sample(range(100, 3000), 1500):
        operation = generator.choice(["GET /a", "GET /a/{id}", "POST /b", UPDATE])
        failed = generator.random() < 0.05
        made.request(number, ZERO + generator.randrange(10 * S), int(2 ** generator.uniform(16, 25)), operation,
                     generator.choice(["cpu", "cpu", "disk", "runqueue"]), status="500" if failed else "200", failed=failed,
                     service=generator.choice([None, "web tcp :80"]))
    made.request(30, ZERO + 2 * S, 900 * MS, SLEEP, "timer", client=BATCH, server=HOLDER)
    made.step(30 * MS, "cpu", POSTGRES)
    made.step(483 * MS, "timer", POSTGRES, "waiting", other=HOLDER, stack=WAIT)
    made.step(483 * MS, "timer", HOLDER, depth=1, client=BATCH, request=30, operation=SLEEP)
    made.request(31, ZERO + 2400 * MS, 513 * MS, UPDATE, "timer", status="40P01", failed=True, has_steps=True)
    return made


def slowest_first(requests):
    return sorted(requests, key=lambda request: (-request.latency, request.start))


def is_about(text, ns, error=0.0):
    figure, unit = text.split()
    return abs(float(figure) * NS[unit] - ns) <= ns * (0.0051 + error)


def fragment():
    return dict(parse_qsl(browser.value("location.hash")[1:]))


def table(name):
    titles = browser.texts(f"#{name}-table th")
    return [dict(zip(titles, row.split("\t"))) for row in browser.texts(f"#{name}-table tbody tr")]


def listed():
    return [int(row["Request"]) for row in table("request")]


def shown():
    return int(browser.texts("#path h3")[0].split()[1])


def found():
    return int(re.search(r"[\d,]+", browser.texts("#found b")[0])[0].replace(",", ""))


def picked(requests):
    """Those that lie in what the address says was picked."""
    (first, end), (least, below) = (map(int, fragment()[key].split("_")) for key in ("time", "latency"))
    return [each for each in requests if first <= each.start - ZERO < end and least <= each.latency < below]


def check_kinds(requests, error=0.0):
    for row in table("kind"):
        alike = [each for each in requests if (each.operation, each.service) == (row["Operation"], row["Service"])]
        latencies = sorted(each.latency for each in alike)
        equal((row["Requests"], row["Failed"]), (f"{len(alike):,}", f"{sum(each.failed for each in alike):,}"), row)
        for title, share in ("Median", 50), ("p99", 99), ("Slowest", 100):
            assert is_about(row[title], latencies[-(-share * len(alike) // 100) - 1], error), (row, title)


def check_shows(requests):
    equal(found(), len(requests), "the count")
    equal(listed(), [request.number for request in slowest_first(requests)[:10]], "the table")
    equal(sum(int(row["Requests"].replace(",", "")) for row in table("culprit")), len(requests), "the culprits' victims")
    check_kinds(requests)


def place(time, latency):
    """Where the labels of the axes put a request in the window."""
    browser.box("#plot")
    (x0, t0), (x1, t1) = browser.value("all('#time-axis span').map(e => [e.getBoundingClientRect().left, parseFloat(e.textContent)])")[:2]
    ticks = browser.value("all('#latency-axis span').map(e => (r => [r.y + r.height / 2, ...e.textContent.split(' ')])(e.getBoundingClientRect()))")
    (y0, l0), (y1, l1) = ((y, math.log(float(figure) * NS[unit])) for y, figure, unit in (ticks[0], ticks[-1]))
    return x0 + (x1 - x0) * (time / S - t0) / (t1 - t0), y0 + (y1 - y0) * (math.log(latency) - l0) / (l1 - l0)


def colours(x, y):
    """The heat map's pixels around a point of the window, but for empty ones."""
    return {tuple(pixel) for pixel in browser.value(
        f"(c => (r => (d => [...Array(16).keys()].map(i => [...d.slice(4 * i, 4 * i + 4)]))(c.getContext('2d')"
        f".getImageData({x} - r.x - 2, {y} - r.y - 2, 4, 4).data))(c.getBoundingClientRect()))(all('canvas')[0])") if pixel[3]}


def choose(name, option):
    browser.value(f"all('#{name}')[0].focus()")
    browser.press(*["ArrowDown"] * browser.texts(f"#{name} option").index(option))


def test_heat_map():
    browser.open("shop.html")
    check_shows(everything)
    equal(shown(), 30)
    assert any(blue > red > green for red, green, blue, _ in colours(*place(2400 * MS, 513 * MS))), "no cell in a timer's violet"
    equal(colours(*place(7 * S, 513 * MS)), set())
    browser.drag(*[place(2400 * MS, 513 * MS)] * 2)
    equal((listed(), shown()), ([31], 31))
    for _ in range(scale(3, 30)):
        times, latencies = sorted(generator.sample(range(S, 9 * S, S), 2)), sorted(generator.sample(range(17, 25), 2))
        browser.drag(*generator.sample([place(time, 2 ** power) for time, power in zip(times, latencies)], 2))
        chosen = picked(everything)
        check_shows(chosen)
        for each in everything:
            margin = min(min(each.start - ZERO - times[0], times[1] - each.start + ZERO) / (0.12 * S),
                         min(math.log2(each.latency) - latencies[0], latencies[1] - math.log2(each.latency)) / 0.7)
            assert abs(margin) < 1 or (margin > 0) == (each in chosen), each
    browser.reload()
    check_shows(chosen)
    first, end = map(int, fragment()["time"].split("_"))
    browser.click("#zoom-in")
    check_shows([each for each in everything if first <= each.start - ZERO < end])
    browser.go(-1)
    check_shows(chosen)
    browser.drag(*[place(7 * S, 513 * MS)] * 2)
    equal((fragment(), found()), ({}, len(everything)), "after a click on nothing")


def test_tables():
    for title, key in ("Start", "start"), ("Request", "number"):
        for reverse in False, True:
            browser.click("#request-table th button", title)
            wanted = [each.number for each in sorted(everything, key=lambda each: getattr(each, key), reverse=reverse)]
            equal(listed(), wanted[:10], title)
    browser.click("#request-table button", "Next")
    equal(listed(), wanted[10:20])
    browser.click("#request-table th button", "Latency")
    browser.click("#operation")
    browser.type("get /a")
    wanted = [each for each in everything if each.operation.startswith("GET /a")]
    check_shows(wanted)
    choose("service", "web tcp :80")
    choose("cause", "disk")
    wanted = [each for each in wanted if (each.service, each.cause) == ("web tcp :80", "disk")]
    check_shows(wanted)
    browser.click("#kind-table th button", "Operation")
    browser.click("#kind-table a")
    wanted = [each for each in wanted if each.operation == "GET /a"]
    check_shows(wanted)
    browser.click("#kind-table td")
    equal(fragment()["request"], str(slowest_first(wanted)[0].number))
    browser.click("#clear")
    equal((found(), browser.value("all('#operation')[0].value")), (len(everything), ""))


def test_links():
    browser.click(".request td", UPDATE)
    equal((fragment(), shown()), ({"request": "31"}, 31))
    usual = sorted(each.latency for each in everything if (each.operation, each.service) == (UPDATE, "postgres tcp :5432"))
    assert is_about(browser.texts(".took")[0].removeprefix("513 ms, usually "), usual[(len(usual) - 1) // 2])
    equal(browser.texts("#path .failed"), ["40P01"])
    assert SLEEP in browser.texts(".fall .deep")[0] and "in request 30" in browser.texts(".fall .deep")[0]
    equal(browser.texts(".stack summary"), ["WaitLatch < ProcSleep"])
    visible_frames = "all('.stack li').filter(e => e.checkVisibility()).map(e => e.textContent)"
    equal(browser.value(visible_frames), [])
    browser.click(".stack summary")
    equal(browser.value(visible_frames), ["schedule [kernel]", "WaitLatch latch.c:517", "ProcSleep proc.c"])
    browser.click(".fall a", "request 30")
    equal((fragment(), shown()), ({"request": "30"}, 30))
    browser.go(-1)
    equal(shown(), 31)
    browser.reload()
    equal((shown(), browser.value("document.activeElement.id")), (31, "path"))
    browser.value("location.hash = 'request=7&time=x_y&zoom=3_1&latency=_'")
    browser.wait("all('#path')[0].textContent.includes('not among')")
    equal((browser.texts("#path code"), found()), (["etap why shop.etap --request 7"], len(everything)))


def test_keyboard():
    browser.open("shop.html")
    browser.value("all('#clear')[0].focus()")
    browser.press("Tab", "Enter")
    equal(listed(), [30])
    browser.press("Shift+End", "Shift+PageDown")
    promised = browser.texts("#readout")[0]
    browser.press("Enter")
    check_shows(picked(everything))
    assert found() > 1000 and promised.endswith(f": {found():,} requests"), promised
    browser.press("Escape", *["Tab"] * (len(browser.texts("#request-table th")) + 2), "Enter")
    equal((fragment(), browser.value("document.activeElement.id")), ({"request": "31"}, "path"))


def test_narrow_and_dark():
    browser.prefer("dark")
    browser.resize(360)
    browser.settle()
    equal(browser.value("all('td, th, select, input, .lane i, #plot').filter(e => e.getBoundingClientRect().right > 360)"
                        ".map(e => e.outerHTML).slice(0, 3)"), [], "what is out of sight")
    assert browser.value("document.documentElement.scrollWidth") <= 360
    paper, ink = (sum(map(int, re.findall(r"\d+", browser.value(f"getComputedStyle(document.body).{name}"))))
                  for name in ("backgroundColor", "color"))
    assert paper < 100 and ink > 600
    browser.drag(*[place(2 * S, 900 * MS)] * 2)
    equal(listed(), [30])
    browser.prefer("light")


def test_limits():
    """Two paths, and too few rows for all. The counts stay whole."""
    browser.open(made.page("small.html", ZERO, ZERO + 10 * S, command="etap why shop.etap", slowest=2, listed=800))
    equal(found(), len(everything))
    equal(listed(), [each.number for each in slowest_first(everything)[:10]])
    check_kinds(everything, error=0.032)
    notes = browser.texts("#limits")[0]
    assert "paths of 2 of its 1,502 requests" in notes and "counted but not listed" in notes, notes
    browser.click(".bare a")
    equal((browser.texts("#path .command code"), browser.texts(".fall")),
          ([f"etap why shop.etap --request {slowest_first(everything)[2].number}"], []))
    browser.click("#with-path")
    equal(listed(), [30, 31])
    browser.click("#clear")
    browser.drag(place(S, MS / 4), place(9 * S, MS))
    assert browser.texts("#found")[0].startswith("About ")
    assert abs(found() - len(picked(everything))) < found() / 5


def test_hostile_text():
    """Each text that the writer takes stays text, and the policy stops a script that got in some other way."""
    evil, odd = b"</script><!--" + HOSTILE, Script()
    odd.step(MS, "cpu", (1, HOSTILE, 0), client=(2, HOSTILE, 0), request=9, operation=evil, stack=[(evil, evil, 1, False)])
    odd.request(1, ZERO, MS, evil, client=(2, HOSTILE, 0), server=(1, HOSTILE, 0), address=evil, status=evil, has_steps=True)
    odd.add("count", evil, ZERO, ZERO + S, 0, MS, 1)
    odd.add("incident", ZERO, ZERO + MS, evil, 1, 1)
    page = Path(odd.page("odd.html", ZERO, ZERO + S, title=evil, host=evil, command=evil, note=evil))
    browser.open(page)
    for selector in ("h1", "header .soft", ".note", "#incident-table", ".operation", "#service", "#client", "#culprit-table",
                     "#path h3", ".title", ".verdict", ".stack li", ".command"):
        assert SHOWN in browser.texts(selector)[0], selector
    equal(set(browser.texts("i")), {""}, "text in italics, which only markup would make")
    Path("broken.html").write_text(page.read_text().replace(
        "<main", "<script>window.ran = 1</script><img src='odd.html' onerror='window.ran = 2'><main", 1))
    browser.breaches = []
    browser.open("broken.html")
    assert len(browser.breaches) >= 2 and not browser.value("window.ran"), browser.breaches
    browser.breaches = None


def test_database():
    """An hour from noon, on a clock too great for a script's numbers: counts of all requests, and the slow ones."""
    kept, noon, minute = Script(), 1767268800 * S, 60 * S
    for at in range(noon, noon + 60 * minute, minute):
        for service, bucket, count in ("db", (0, MS), 1000), ("db", (MS, 7 * MS), 100), ("web", (7 * MS, 30 * MS), 10):
            kept.add("count", service, at, at + minute, *bucket, count)
    kept.add("count", "db", noon + 20 * minute, noon + 21 * minute, 250 * MS, 2**64 - 1, 9)
    for number in range(1, 8):
        kept.request(2**40 + number, noon + (20 if number < 7 else 45) * minute + number * S, (300 + number) * MS, UPDATE,
                     "disk", service="db")
    kept.add("incident", noon + 45 * minute, noon + 45 * minute + 8 * S, "gzip, runqueue", 1, 2**40 + 7)
    kept.add("incident", noon + 20 * minute, noon + 20 * minute + 7 * S, "backup, disk", 9, 2**40 + 6)
    browser.open(kept.page("db.html", noon, noon + 60 * minute, to_wall=3600 * S, began=0, only_slow=True, lost=12,
                           command="etap why --db /var/lib/etap"))
    header = browser.texts("header")[0]
    assert "2026-01-01 13:00:00 UTC to 2026-01-01 14:00:00 UTC" in header and "12 records lost" in header, header
    equal(browser.texts("#time-axis span")[:2], ["13:00:00", "13:10:00"])
    equal(browser.texts("#found"), ["7 explained requests; 66,609 counted"])
    equal([list(row.values()) for row in table("incident")],
          [["13:20:00.000", "7.00 s", "backup, disk", "9", f"request {2**40 + 6}"],
           ["13:45:00.000", "8.00 s", "gzip, runqueue", "1", f"request {2**40 + 7}"]])
    browser.click("#incident-table td", "backup")
    equal(browser.texts(".took, .command code"), ["306 ms", f"etap why --db /var/lib/etap --request {2**40 + 6}"])
    browser.click("#incident-table a", "13:20")
    equal(len(listed()), 6)
    assert browser.texts("#found")[0].endswith("up to 1,119 counted")
    browser.click("#clear")
    left, top, width, height = browser.box("#plot")
    low = left + width / 10, top + height - 20
    assert colours(*low), "the counts are not drawn"
    choose("service", "web")
    equal((browser.texts("#found"), colours(*low)), (["0 of 7 explained requests; 600 counted"], set()))


made = shop()
everything = made.requests
made.page("shop.html", ZERO, ZERO + 10 * S, command="etap why shop.etap")
with Browser() as browser:
    for test in (test_heat_map, test_tables, test_links, test_keyboard, test_narrow_and_dark, test_limits, test_hostile_text,
                 test_database):
        test()
