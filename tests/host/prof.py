# SPDX-License-Identifier: MIT
"""etap prof, on a database that this test writes from the format's description, and on a stored one."""
import json
import os
import re
import shutil
import sqlite3
import struct
import subprocess
import zlib
from glob import glob
from pathlib import Path

from etaptest import ROOT, equal, rows, run

os.environ.update(ETAPD_SOCKET=str(Path("no-daemon").resolve()), TZ="UTC")
NOON = 1767268800 * 10**9
HOUR = 3600 * 10**9
ODD = b"</script><img src=x onerror=alert(1)>\"';\n\x1b[2J\xff"


def leb128(numbers):
    return b"".join(bytes([n]) if n < 128 else bytes([n & 127 | 128]) + leb128([n >> 7]) for n in numbers)


def write_epoch(name, start, hz, stacks, lost=0):
    """stacks: {(process, label, flags, function...): count}"""
    strings, frames, encoded = {b"": 0, b"/bin/app": 1}, {}, []
    for (process, label, flags, *functions), count in stacks.items():
        ids = [strings.setdefault(text if isinstance(text, bytes) else text.encode(), len(strings))
               for text in (process, label, *functions)]
        words = ids[:2] + [flags] + [frames.setdefault((1, f, 0, 0, 0), len(frames) + 1) for f in ids[2:]]
        encoded.append((words, count))
    raw = b"".join(leb128([0, len(words), *words, 7, count]) for words, count in sorted(encoded))
    packed = subprocess.run(["zstd", f"--stream-size={len(raw)}"], input=raw, capture_output=True, check=True).stdout
    rows_as_bytes = [*list(strings)[1:], struct.pack("<4I", 1, 0, 0, 0), *(struct.pack("<5I", *f) for f in frames)]
    with sqlite3.connect(f"db/{name}.db") as db:
        db.executescript("""PRAGMA application_id = 0x45544150; PRAGMA user_version = 1;
            CREATE TABLE meta(key, value); CREATE TABLE strings(id, text); CREATE TABLE of_the_future(x);
            CREATE TABLE images(id, path, build_id, key, flags); INSERT INTO images VALUES(1, 1, 0, 0, 0);
            CREATE TABLE frames(id, image, function, file, line, flags);
            CREATE TABLE slices(start, end, hz, samples, lost, encoding, stacks, of_the_future)""")
        db.executemany("INSERT INTO strings VALUES(?, ?)", list(enumerate(strings))[1:])
        db.executemany("INSERT INTO frames VALUES(?, ?, ?, ?, ?, ?)", [(i, *f) for f, i in frames.items()])
        db.execute("INSERT INTO meta VALUES('checksum', ?)", [zlib.crc32(b"\0".join(rows_as_bytes) + b"\0")])
        db.execute("INSERT INTO slices VALUES(?, ?, ?, ?, ?, 1, ?, 0)",
                   [start, start + HOUR, hz, sum(stacks.values()), lost, packed])


def prof(*options, **more):
    return run("etap", "prof", "--db", "db", *options, **more)


def table(*options, key="symbol", value="samples"):
    return {row[key]: row[value] for row in rows("etap", "prof", "--db", "db", "--json", *options)}


os.mkdir("db")
write_epoch("202601011200", NOON, 100, {
    ("app", "a", 0, "main", "parse"): 5000, ("app", "a", 0, "main", "walk", "walk", "copy"): 3000,
    ("app", "", 0, "main", "parse", "copy"): 1900, ("app", "", 1, "steady"): 100}, lost=4)
write_epoch("202601011300", NOON + HOUR, 200, {
    ("app", "b", 0, "main", "parse"): 7000, ("app", "b", 0, "main", "walk", "walk", "copy"): 2880,
    ("app", "", 1, "steady"): 110, (ODD, ODD, 0, ODD): 10})

first = ["--epoch", "202601011200"]
equal(table(*first), {"parse": 5000, "copy": 4900, "steady": 100, "main": 0, "walk": 0})
equal(table(*first, value="total_samples"), {"parse": 6900, "copy": 4900, "steady": 100, "main": 9900, "walk": 3000})
equal(table(*first, value="cumulative_percent")["copy"], 99)
equal(table(*first, "--callers", "copy"), {"walk": 3000, "parse": 1900})
equal(table(*first, "--callees", "parse"), {"[itself]": 5000, "copy": 1900})
equal(table(*first, "--by", "LABEL", key="label"), {"a": 8000, None: 2000})
equal(table("--label", "b")["parse"], 7000)
equal(table(value="cpu_ns")["parse"], 85 * 10**9, "time at two rates")
assert re.search(r"10,000 samples, .* 4 lost, .* 1\.0% of stacks cut short", prof(*first).stderr)
for since in ("2026-01-01 13:30", " 2026-01-01T13:00:00Z\r", "202601011300"):
    equal(table("--since", since), table("--epoch", "Latest"), since)
equal(table("--until", "2026-01-01 13:00"), table("--epoch", "previous"))
equal(table("--epochs", key="epoch"), {"202601011200": 10000, "202601011300": 10000})

marks = table("--diff", "previous", "latest", value="significant")
equal([marks[name] for name in ("parse", "copy", "steady")], [True, True, False])
equal(table("--diff", "a", "b", value="base_samples")["parse"], 5000)

for options, status, words in [(["--by", "colour"], 2, "function"), (["--since", "soon"], 2, "yesterday"),
                               (["--since", "2026-02-30"], 2, "2026-02-30"), (["--since", "26-01-02"], 2, "26-01-02"),
                               (["--since", "202602301200"], 2, "202602301200"), (["--since", "3M"], 2, "months"),
                               (["--epoch", "1999"], 1, "--epochs"), (["--list", "prase"], 1, "'parse'"),
                               (["--diff", "a"], 2, "two things"), (["--diff", "a", "c"], 1, "'c'"),
                               (["--db", "missing"], 1, "start etapd")]:
    assert words in prof(*options, status=status).stderr, options

for options in ([], ["--by", "process"], ["--by", "label"], ["--format", "folded"], ["--diff", "previous", "latest"]):
    assert not re.search("[\x1b\udcff]", prof(*options).stdout), options
folded = dict(line.rsplit(" ", 1) for line in prof("--format", "folded").stdout.splitlines())
equal((folded["app;main;walk;walk;copy"], folded["app;[cut short];steady"], len(folded)), ("5880", "210", 5))

# Every later release must read this database, which the first one wrote.
shutil.copytree(ROOT / "tests/fixtures/profile-1", "stored")
for name, wanted in json.loads(Path("stored/expected.json").read_text()).items():
    found = rows("etap", "prof", "--db", "stored", "--json", "--label", name)
    equal({row["symbol"]: row["samples"] for row in found if row["symbol"] in wanted}, wanted)

go = shutil.which("go") or next(iter(glob("/usr/lib/go-*/bin/go")), None)
for database in ("db", "stored") if go else ():
    run("etap", "prof", "--db", database, "-o", "out.pb.gz")
    top = run(go, "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=samples", "out.pb.gz").stdout
    theirs = {name: (int(flat), int(total)) for flat, total, name in
              re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(\w+)", top, re.M)}
    ours = rows("etap", "prof", "--db", database, "--json", "--inlines")
    assert f"of {ours[0]['all_samples']} total" in top, top
    for row in ours:
        if row["symbol"] in ("parse", "copy", "walk", "seventy", "inlined_loop"):
            equal(theirs[row["symbol"]], (row["samples"], row["total_samples"]), row["symbol"])
if not go:
    print("skipped: go tool pprof is not installed")

DRIVER = """<script>
const cell = name => [...document.querySelectorAll('.flame-plot div')].find(c => c.textContent == name);
const seen = [cell('walk').style.width], search = document.querySelector('input');
cell('walk').click();
seen.push(cell('copy').style.width, !!cell('parse'), document.images.length);
search.value = 'WALK|^par';
search.dispatchEvent(new Event('input'));
document.title = [...seen, document.querySelector('.flame-found').textContent].join('|');
</script>"""
prof("-o", "flame.html")
page = Path("flame.html").read_text()
assert "<img" not in page and "http" not in page
if shutil.which("chromium"):
    Path("driven.html").write_text(page.replace("</body>", DRIVER + "</body>"))
    shown = run("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                "--disable-background-networking", "--disable-component-update", "--user-data-dir=browser",
                *["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom", Path("driven.html").resolve().as_uri()).stdout
    equal(re.search("<title>(.*)</title>", shown)[1], "29.4%|100%|false|0|Matched 19,780 samples, 98.90%")
else:
    print("skipped: chromium is not installed")

with sqlite3.connect("db/202601011300.db") as later:
    later.execute("PRAGMA user_version = 3")
assert "later ETAP" in prof().stderr
equal(table(), table(*first))
