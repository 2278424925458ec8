# SPDX-License-Identifier: MIT
"""What Python tests and benchmarks share. They run on the host; an exception fails the test."""
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(os.environ["ROOT"])
BUILD = Path(os.environ["BUILD"])
OUT = Path(os.environ["OUT"])
KERNEL = os.environ.get("KERNEL", "")
WITH_BPF = os.environ.get("ETAP_PRODUCER") == "bpf"
FULL = os.environ.get("ETAP_TEST_FULL") == "1"
SEED = int(os.environ.get("ETAP_TEST_SEED", "1"))


def run(*command, status=0, **options):
    """Runs a command that must end with `status` (None takes any); .stdout and .stderr are text."""
    done = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8",
                          errors="surrogateescape", **options)
    assert status in (None, done.returncode), f"{command} ended with {done.returncode}, not {status}:\n{done.stderr}"
    return done


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def json_lines(text):
    """Strictly: valid UTF-8, no NaN."""
    return [json.loads(line, parse_constant=_refuse) for line in text.encode().splitlines()]


def rows(*command, **options):
    """The JSON lines that a command prints."""
    return json_lines(run(*command, **options).stdout)


def equal(got, wanted, what="value"):
    assert got == wanted, f"{what} is {got!r}, not {wanted!r}"


def scale(usual, full, slow=None):
    """The same count as the shell's `scale` gives."""
    if KERNEL in ("debug", "arm64"):
        return (usual + 4) // 5 if slow is None else slow
    return full if FULL else usual


def skip(reason):
    print(reason)
    sys.exit(77)


def row(work, unit, ours, peer_name="", peer="", target=""):
    print("ROW", work, unit, ours, peer_name, peer, target, sep="\t")
