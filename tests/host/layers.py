# SPDX-License-Identifier: MIT
"""Includes point one way, as docs/architecture.md has it."""
import re

from etaptest import ROOT

# A folder may include from its own layer and from those below.
LAYERS = (
    "tools/etap tools/etapd tools/etapctl",
    "tools/record tools/probes",
    "tools/export tools/dump tools/spy tools/explain tools/bpf",
    "tools/analysis tools/doctor",
    "tools/profile",
    "tools/common",
    "lib/trace lib/preload",
    "lib/etap",
)
depth = {folder: number for number, layer in enumerate(LAYERS) for folder in layer.split()}


def folder_of(path):
    return "/".join(path.relative_to(ROOT).parts[:2])


crossings = 0
for source in (*ROOT.glob("tools/**/*.[ch]"), *ROOT.glob("lib/**/*.[ch]")):
    assert folder_of(source) in depth, f"give {folder_of(source)} a layer"
    for name in re.findall(r'(?m)^#include "(.*)"', source.read_text()):
        places = ((base / name).resolve() for base in (source.parent, ROOT / "lib", ROOT / "tools"))
        header = next((place for place in places if place.exists()), source)
        assert depth[folder_of(header)] >= depth[folder_of(source)], f"{source} includes {name}, from a layer above"
        crossings += folder_of(header) != folder_of(source)
assert crossings > 100
