# SPDX-License-Identifier: MIT
"""Finds tests and reads the settings in their headers."""
import copy
import fnmatch
import os
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
FULL = os.environ.get("ETAP_TEST_FULL") == "1"
# For lack of time, a usual run gives these only the tests that name them.
SAMPLED_KERNELS = ("6.1", "6.12-rt", "debug")
TAGS = {"core", "alsonewest", *(f"also{kernel}" for kernel in SAMPLED_KERNELS), "nodebug", "debugonly", "noarm64", "nomodule",
        "bpf", "bpftoo", "full", "manual", "guest", "icount"}
HELPER_FOLDERS = {"progs", "modules", "lib"}
SLOW_KERNELS = ("debug", "arm64")


class Case:
    def __init__(self, path, folder):
        self.path = path
        self.name = str(path.relative_to(folder).with_suffix(""))
        header = dict(re.findall(r"^# (tags|timeout|vm): *(.*)", path.read_text(), re.M))
        self.tags = set(header.get("tags", "").replace(",", " ").split())
        if self.tags - TAGS:
            raise SystemExit(f"{path}: unknown tag {min(self.tags - TAGS)}; the tags are {' '.join(sorted(TAGS))}")
        self.timeout = int(header.get("timeout", 120))
        self.vm = tuple(shlex.split(header.get("vm", ""))) + (("--icount",) if "icount" in self.tags else ())
        check = path.with_suffix(".py")
        self.check = check if check != path and check.exists() else None

    @property
    def producer(self):
        """No test is left to choose by itself, which on the host would attach BPF programs there."""
        return "bpf" if "bpf" in self.tags else "module"

    def with_bpf(self):
        """The same test, with BPF in the module's place."""
        twin = copy.copy(self)
        twin.name += "+bpf"
        twin.tags = self.tags | {"bpf"}
        return twin

    def limit(self, kernel=""):
        return self.timeout * (3 if kernel in SLOW_KERNELS else 1) * (10 if FULL else 1)

    def runs_on(self, kernel, whole):
        # The debug kernel has no BTF.
        if f"no{kernel}" in self.tags or (kernel == "debug" and "bpf" in self.tags):
            return False
        if "debugonly" in self.tags:
            return kernel == "debug"
        is_core = "core" in self.tags and kernel not in SAMPLED_KERNELS
        return whole or kernel == "6.12" or is_core or f"also{kernel}" in self.tags


def find(kind, suffixes, patterns):
    """A pattern is a name, a folder or a glob; the kind may lead it, as in unit/ring."""
    folder = ROOT / "tests" / kind
    cases = []
    for path in sorted(folder.rglob("*")):
        if path.suffix not in suffixes or HELPER_FOLDERS & set(path.relative_to(folder).parts[:-1]):
            continue
        if path.name.startswith("_") or (path.suffix == ".py" and path.with_suffix(".sh").exists()):
            continue
        case = Case(path, folder)
        names = (case.name, f"{kind}/{case.name}")
        if any(name in patterns for name in names):
            cases.append(case)
        elif "manual" in case.tags or ("full" in case.tags and not FULL):
            continue
        elif not patterns or any(fnmatch.fnmatch(name, glob) for name in names for pattern in patterns
                                 for glob in (pattern, pattern.rstrip("/") + "/*")):
            cases.append(case)
    return cases
