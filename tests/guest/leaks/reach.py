# SPDX-License-Identifier: MIT
"""The amounts are valgrind's, and those in reachable.c."""
from _rows import by_function, kinds, valgrind_kinds
from etaptest import OUT, equal, rows, run

found = rows("etap", "leaks", "--json", OUT / "kinds.etap")
truth = valgrind_kinds(run("valgrind", "reachable").stderr)
assert all(size for size, _ in truth), truth
equal(kinds(found), truth)
equal(by_function(found, "possibly_lost_bytes"), {"keep_the_middle": 401})
assert found[0]["definitely_lost_blocks"] + found[0]["indirectly_lost_blocks"] and found[0]["exact"], found[0]

deep = rows("etap", "leaks", "--json", OUT / "deep.etap")
reachable = by_function(deep, "reachable_bytes")
equal((reachable["swap"], reachable["hand_over"], by_function(deep)["hand_over"], deep[0]["exact"]), (777, 55, 55, True))

run("etap", "leaks", "--flame", OUT / "flame.html", OUT / "kinds.etap")
page = (OUT / "flame.html").read_text()
assert all(word in page for word in ("definitely lost in reachable", "make_list", f"{found[0]['total_leaked_bytes']:,} bytes"))

# The gate passes only what is known to be clean.
git = OUT / "git.etap"
run("etap", "leaks", "--fail", "lost", git)
assert "never freed" in run("etap", "leaks", "--fail", "any", git, status=1).stderr
run("etap", "leaks", "--fail", "lost", OUT / "missing.etap", status=1)
whole = git.read_bytes()
for name, content in ("cut", whole[:-9]), ("halved", whole[:len(whole) // 2]), ("empty", b""):
    (OUT / f"{name}.etap").write_bytes(content)
    run("etap", "leaks", "--fail", "lost", OUT / f"{name}.etap", status=1)
