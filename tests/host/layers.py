# SPDX-License-Identifier: MIT
"""Includes point one way, and no analysis or printer calls a producer, as docs/architecture.md has it."""
import re

from etaptest import ROOT

# A folder may include from itself and from the layers below, but not from its neighbours.
LAYERS = (
    "tools/cmd",
    "tools/export tools/watch",
    "tools/capture tools/print",
    "tools/analysis",
    "tools/profile",
    "tools/util",
    "lib/trace lib/preload lib/debuginfod",
    "bpf/chunks bpf/stacks bpf/frequent",
    "lib/etap bpf bpf/hooks",
    "lib/cpython",
)
depth = {folder: number for number, layer in enumerate(LAYERS) for folder in layer.split()}


def folder_of(path):
    parts = path.relative_to(ROOT).parts
    return "/".join(parts[:min(2, len(parts) - 1)])


crossings = 0
for source in (*ROOT.glob("tools/**/*.[ch]"), *ROOT.glob("lib/**/*.[ch]"), *ROOT.glob("bpf/**/*.[ch]")):
    assert folder_of(source) in depth, f"give {folder_of(source)} a layer"
    for name in re.findall(r'(?m)^#include "(.*)"', source.read_text()):
        places = ((base / name).resolve() for base in (source.parent, ROOT / "lib", ROOT / "tools", ROOT))
        header = next((place for place in places if place.exists()), source)
        if folder_of(header) != folder_of(source):
            assert depth[folder_of(header)] > depth[folder_of(source)], f"{source} includes {name}, which is not below it"
            crossings += 1
assert crossings > 100

# These work alike on a file and on any producer's stream. `etap hook` prints the maps of the user's
# own BPF programs, which are no producer.
CALLS_A_PRODUCER = re.compile(r"""
    \b(ioctl | etap_control_\w+ | etap_reader_\w+ | bpf_\w+ | sampler_(open|round|next) | totals_(read|clear)
       | trace_(control|enable|open_live|add_producer|push\w*)) \(
    | \#include\ ["<](etap/(control|reader) | trace/(producer|internal|live/|producers/))""", re.X)
assert CALLS_A_PRODUCER.search((ROOT / "tools/capture/source/source.c").read_text())
for source in (*ROOT.glob("tools/analysis/**/*.[ch]"), *ROOT.glob("tools/print/**/*.[ch]")):
    call = CALLS_A_PRODUCER.search(re.sub(r"(?s)/\*.*?\*/", "", source.read_text()))
    assert not call or source.parent == ROOT / "tools/print/hooks", f"{source} has {call[0]}, which is for producers"
