# SPDX-License-Identifier: MIT
from etaptest import OUT, equal, rows

NUMBERS = [("user.one", {"a": 2**64 - 1}), ("user.three", {"a": -2**63, "b": -1.5, "c": 3}),
           ("user.five", dict(zip("abcde", range(1, 6))))]
SPANS = [("outer", "begin", 0), ("forgotten", "begin", 1), ("scope", "begin", 2), ("scope", "end", 2),
         ("outer", "end", 0), ("scope", "begin", 0), ("scope", "end", 0)]

for recording in OUT.glob("*.etap"):
    print(recording.name)
    records = rows("etapdump", "--json", recording)
    assert all(r["cpu"] in (0, 1) for r in records)

    def fields(event):
        return [r["fields"] for r in records if r["event"] == "user." + event]

    equal([(r["event"], r["fields"]) for r in records[:7]], [("user.bare", {})] + NUMBERS * 2)
    slices, = fields("slices")
    equal((slices["null"], slices["part"], slices["bytes"]), ("", "abc", "00ff"))
    equal([int(str(word), 0) for word in slices["words"]], [1, 2**64 - 1])
    equal(fields("load") + fields("depth"), [{"value": 0.25}, {"value": -3}])
    spans = [r for r in records if r["fields"].get("phase") in ("begin", "end")]
    equal([r["fields"]["phase"] for r in records if r["event"] == "user.forgotten"], ["begin", "missing"])
    equal([(r["event"][5:], r["fields"]["phase"], r["fields"]["depth"]) for r in spans], SPANS)
    numbers = [r["fields"]["span"] for r in spans]
    equal([numbers.index(number) for number in numbers], [0, 1, 2, 2, 0, 5, 5], "each edge's begin")

    truth = [line.split(",") for line in recording.with_suffix(".truth").read_text().splitlines()]
    equal(fields("probe"), [{"id": -n, "data": line[2]} for n, line in enumerate(truth)])
    equal(len(fields("texts")), len(truth))
    for got, (a, b, _) in zip(fields("texts"), truth):
        for name, text in (("a", a), ("b", b)):
            cut = any(key.startswith(name + "_") and value for key, value in got.items())
            if len(a) + len(b) <= 4000 or len(text) <= 2000:
                equal((got[name], cut), (text, False))
            else:
                assert text.startswith(got[name]) and len(got[name]) >= 2000
                equal(cut, got[name] != text, "the mark of a cut")
