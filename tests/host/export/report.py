# SPDX-License-Identifier: MIT
"""In Chromium, reports and flame graphs show known recordings whole, and the names in them stay text."""
import json
import re
import shlex
import struct
import zlib
from pathlib import Path

from _scene import SPAN, latency, scene
from browser import Browser
from etaptest import OUT, ROOT, equal, rows, run
from profiles import NOON, ODD, write_epoch
from synthetic import ACCEPTED, CONNECTED, REPLY, SHOWN, UNIX, Recording

STORED = ROOT / "tests/fixtures/format-1.etap"
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def report(recording, *options, **more):
    page = f"page-{len(list(Path().glob('page-*')))}.html"
    run("etap", "report", "-o", page, *options, recording, **more)
    browser.open(page)


def crowd():
    """Thirty pairs of processes. The last server waits for a helper, which takes a long step and many short ones."""
    made = Recording()
    made.thread(99, "helper")
    for pair in range(30):
        client, server, at = 100 + pair, 200 + pair, pair * 10000
        made.thread(client, f"client-{pair}")
        made.thread(server, f"server-{pair}")
        made.channel(1 + pair, UNIX, (client, CONNECTED, 0, (0,) * 4), (server, ACCEPTED, 0, (0,) * 4))
        made.switch(at, 0, client, state=0)
        made.send(at + 10, client, 2 * pair + 1, channel=1 + pair)
        made.waking(at + 20, client, server)
        made.switch(at + 30, client, server)
        made.recv(at + 40, server, 2 * pair + 1, channel=1 + pair)
        if pair == 29:
            made.waking(at + 50, server, 99)
            made.switch(at + 60, server, 99)
            for state in 3, 1, 0:
                at += 30000
                made.switch(at, 99, 0, state=state)
                if state:
                    made.waking(at + 800, 0, 99)
                made.switch(at + 1500, 0, 99, state=0)
            at += 2000
            made.waking(at, 99, server)
            made.switch(at + 10, 99, server)
        made.send(at + 100, server, 2 * pair + 2, channel=1 + pair, end=1, flags=REPLY)
        made.waking(at + 110, server, client)
        made.switch(at + 120, server, client)
        made.recv(at + 130, client, 2 * pair + 2, channel=1 + pair, end=0, flags=REPLY)
        made.switch(at + 140, client, 0)
    made.name(3, 7, struct.pack("<88s40x", b"a voucher whose name is too long for any phone's narrow window"))
    made.adopt(at + 200, 99, 7)
    made.switch(at + 210, 0, 99, state=0)
    made.adopt(at + 5000, 99, 0)
    made.lost(at + 6000, at + 7000, 5)
    return made.save("crowd.etap")


def check_sums():
    """The rows below a step add up to it, as far as their three digits tell. Returns how many steps have some."""
    opened = 0
    for steps in browser.value("all('.fall').map(t => [...t.rows].map(r => "
                               "[+r.cells[0].style.getPropertyValue('--depth'), r.cells[1].textContent]))"):
        steps = [(depth, float(text.split()[0]) * UNITS[text.split()[1]]) for depth, text in steps] + [(-1, 0)]
        for index, (depth, ns) in enumerate(steps[:-1]):
            end = next(at for at in range(index + 1, len(steps)) if steps[at][0] <= depth)
            below = [part for level, part in steps[index + 1:end] if level == depth + 1]
            assert not below or abs(sum(below) - ns) <= ns / 100, f"{below} below a step of {ns} ns"
            opened += bool(below)
    return opened


def check_phone():
    browser.resize(390)
    browser.settle()
    equal(browser.value("all('td, .lane i, summary, .flame-plot').filter(e => e.getBoundingClientRect().right > 390)"
                        ".map(e => e.outerHTML).slice(0, 3)"), [], "what is out of sight")
    assert browser.value("document.documentElement.scrollWidth") <= 390
    assert browser.value("all('.lane')[0].clientWidth") > 250
    browser.resize(1200)


def check_print(*selectors):
    """The PDF paints with the colour of each of these elements."""
    pdf = browser.pdf()
    (OUT / "report.pdf").write_bytes(pdf)
    drawing = b"".join(zlib.decompressobj().decompress(stream) for stream in
                       re.findall(rb"(?s)/FlateDecode.*?stream\n(.*?)endstream", pdf))
    painted = {tuple(round(float(part) * 255) for part in colour)
               for colour in re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", drawing)}
    for selector in selectors:
        colour = browser.value(f"getComputedStyle(all('{selector}')[0]).backgroundColor")
        assert tuple(map(int, re.findall(r"\d+", colour))) in painted, f"{selector} is not printed"
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert browser.value("all('.lane').every(e => e.checkVisibility())")
    browser.call("Emulation.setEmulatedMedia", media="")


def search(text):
    return browser.value(f"(all('.flame input')[0].value = {json.dumps(text)}, "
                         "all('.flame input')[0].dispatchEvent(new Event('input')), all('.flame-found')[0].textContent)")


def zoomed_and_focused():
    return browser.value("[all('.flame-plot div:not(.flame-above)')[0].textContent, document.activeElement.textContent]")


def test_scene():
    report(scene())
    equal(browser.texts("h2"), ["Requests", "Kinds of request", "Culprits", "Who talks to whom", "Locks", "CPU profile"])
    equal(browser.texts(".took"), [f"{latency() / 1000:.2f} us"])
    assert browser.texts(".title")[0].startswith(f"client (10) -> {SHOWN} (20)")
    assert browser.texts("#service option")[1].startswith("shop-db "), "the service is not named after its container"
    equal([row.split("\t")[:5] for row in browser.texts(".pair")],
          [["client", SHOWN, "unix-stream", "1", "10 B"], [SHOWN, "client", "unix-stream", "1", "1 B"]])
    browser.click("#talk + div th button", "From")
    equal([row.split("\t")[0] for row in browser.texts(".pair")], [SHOWN, "client"])
    browser.click("#talk + div th button", "Bytes")
    equal([row.split("\t")[4] for row in browser.texts(".pair")], ["10 B", "1 B"])
    assert browser.texts(".warning")[0].startswith("80 records lost")
    equal(set(browser.texts("i")), {""}, "text in italics, which only a name's markup would make")
    equal(browser.texts("[src], [href]:not([href^='#'])"), [])
    assert "500 ns" in browser.texts(".fall .n"), "the wait for the disk is missing"
    report("scene.etap", "--from", "+4us", "--pid", "10")
    equal(browser.texts(".request"), [])
    assert "pid 10, from +4us" in browser.texts("header .note")[0]


def test_long_tables():
    report(crowd())
    assert check_sums() and "Indented rows" in browser.texts("#path")[0]
    assert any("short steps" in row for row in browser.texts(".fall .deep")), browser.texts(".fall")[0]
    assert "and 40 more; see etap spy" in browser.texts("main")[0]
    check_phone()
    check_print(".lane i")


def test_command():
    """A request without a path gives a command that shows it, whatever the recording's name."""
    name = Path("-it's $(a) crowd.etap")
    name.write_bytes(Path("crowd.etap").read_bytes())
    report(name.resolve(), "--slowest", "1")
    equal(browser.texts("#found"), [f"{len(rows('etap', 'why', '--json', 'crowd.etap'))} requests"])
    browser.click(".bare a")
    said = run("sh", "-c", browser.texts(".command code")[0]).stdout
    assert said.startswith(browser.texts("#path h3 a")[0] + "  voucher a voucher whose name"), said


def test_no_request():
    made = Recording()
    made.switch(0, 0, 10, state=0)
    command = re.search("`(.*?)`", run("etap", "why", made.save("quiet.etap"), status=None).stderr)[1]
    report("quiet.etap")
    equal(browser.texts("#requests + p code"), [command])
    made.event(1025, "shop.check out", SPAN, kind=1)
    for phase in 0, 1:
        made.add(100 + 500 * phase, 10, 1025, struct.pack("<HHI", phase, 0, 1))
    with open(made.save("spans.etap"), "rb") as stream:
        report("-", stdin=stream)
    equal(shlex.split(browser.texts("main .note code")[1]), ["etap", "report", "--span", "shop.check out", "FILE"])
    report("spans.etap", "--span", "shop.check out")
    equal(browser.texts(".took"), ["500 ns"])
    assert run("sh", "-c", browser.texts(".command code")[0]).stdout.startswith("Request 1  span check out")


def test_stored_recording():
    facts = rows("etap", "prof", "--json", STORED)[0]
    report(STORED)
    assert facts["lost"] and f"{facts['lost']} samples lost" in browser.texts("header")[0]
    assert search("[cut short]").startswith(f"Matched {facts['cut_short']} samples")
    check_sums()
    check_phone()
    check_print(".lane i", ".flame-0", ".flame-2")
    report(STORED, "--from", "+5s")
    assert "from +5s" in browser.texts("header")[0] and "were recorded" not in browser.texts("#profile + p")[0]


def test_damage():
    """These bytes are among the names of threads and connections. No end may be taken for the client."""
    damaged = bytearray(STORED.read_bytes())
    damaged[10000:10016] = b"X" * 16
    Path("damaged.etap").write_bytes(damaged)
    with open("damaged.etap", "rb") as stream:
        report("-", stdin=stream)
    equal(browser.texts(".request"), [])
    assert "roles" in browser.texts("#requests + p")[0] and "damaged" in browser.texts("header")[0]
    said = run("etap", "why", "damaged.etap")
    assert not said.stdout and "roles" in said.stderr, said


def test_flame_graph():
    write_epoch("202601011200", NOON, 100, {
        ("app", "a", 0, "main", "parse"): 50, ("app", "a", 0, "main", "walk", "walk", "copy"): 30,
        ("app", "a", 0, "operator[]"): 15, ("app", "a", 0, "operator+"): 4, (ODD, "a", 0, ODD): 1})
    run("etap", "prof", "--db", "db", "--label", "a", "--since", "2025-01-01", "-o", "flame.html")
    browser.open("flame.html")
    assert "label a, from 2025-01-01" in browser.texts("p")[0]
    equal(browser.texts("img"), [])
    for text, found in [("WALK|^par", "80 samples, 80.00%, as a regular expression"), ("operator[]", "15 samples, 15.00%"),
                        ("operator+", "4 samples, 4.00%"), ("[cut short]", "0 samples, 0.00%"), ("(", "1 sample, 1.00%")]:
        equal(search(text), "Matched " + found, text)
    browser.value("all('button')[0].focus()")
    browser.press("Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    equal(zoomed_and_focused(), ["walk", "walk"])
    equal(browser.value("all('.flame-plot div').filter(e => e.textContent == 'copy')[0].style.width"), "100%")
    browser.press("Backspace")
    equal(zoomed_and_focused(), ["main", "walk"])
    browser.press("Escape")
    for steps, name in (0, "all"), (-1, "main"), (-1, "walk"), (-1, "all"), (1, "walk"):
        if steps:
            browser.go(steps)
        equal(zoomed_and_focused()[0], name)
    browser.value("all('.flame-plot div').find(e => e.textContent == 'app').click()")
    equal(zoomed_and_focused()[0], "app")


with Browser() as browser:
    for test in (test_scene, test_long_tables, test_command, test_no_request, test_stored_recording, test_damage,
                 test_flame_graph):
        test()
