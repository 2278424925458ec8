# SPDX-License-Identifier: MIT
"""Prints each result and the seconds of each phase, and adds them up."""
import contextlib
import fnmatch
import os
import sys
import threading
import time
from collections.abc import Iterator

from cases import ROOT
from execute import RESULTS, SKIPPED, Result

LOG_LINES = 150
EXPECTED_SKIPS = ROOT / "tests/expected-skips"


def is_expected_skip(name: str) -> bool:
    rows = (line.split() for line in EXPECTED_SKIPS.read_text().splitlines() if not line.startswith("#"))
    return any(fnmatch.fnmatch(name, row[0]) for row in rows if row)


class Tally:
    def __init__(self) -> None:
        self.verdicts: list[tuple[str, str]] = []
        self.phases: list[tuple[str, float]] = []
        self.lock = threading.Lock()

    def add(self, result: Result) -> None:
        verdict = {0: "ok", SKIPPED: "skip"}.get(result.status, "FAIL")
        lines = result.log.splitlines()
        if verdict == "skip" and not is_expected_skip(result.name):
            verdict = "FAIL"
            lines.append(f"FAIL: skipped, but {EXPECTED_SKIPS.relative_to(ROOT)} does not list it")
        with self.lock:
            self.verdicts.append((verdict, result.name))
            reason = f": {lines[-1]}" if verdict == "skip" and lines else ""
            print(f"{verdict:4} {result.seconds:6.1f} s  {result.name}{reason}")
            if verdict == "FAIL" or os.environ.get("V"):
                print("".join(f"    | {line}\n" for line in lines[-LOG_LINES:]), end="")
            sys.stdout.flush()

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        print(f"== {name}", flush=True)
        start = time.monotonic()
        yield
        self.phases.append((name, time.monotonic() - start))

    def count(self, verdict: str) -> int:
        return sum(found == verdict for found, _ in self.verdicts)

    def close(self) -> bool:
        """Prints the summary, and says whether the run failed."""
        print()
        for name, seconds in self.phases:
            print(f"{seconds:5.0f} s  {name}")
        total = sum(seconds for _, seconds in self.phases)
        print(f"{total:5.0f} s  in all; logs and files are in {os.path.relpath(RESULTS)}")
        for verdict, name in self.verdicts:
            if verdict != "ok":
                print(f"{'failed' if verdict == 'FAIL' else 'skipped, as expected'}: {name}")
        print(f"{self.count('ok')} passed, {self.count('FAIL')} failed")
        return bool(self.count("FAIL")) or not self.verdicts
