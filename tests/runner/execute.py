# SPDX-License-Identifier: MIT
"""Runs tests, on the host or in guests, and gives each one's Result."""
import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from cases import BUILD, ROOT

sys.path.append(str(ROOT / "guest"))
from machine import TROUBLE  # noqa: E402

RESULTS = BUILD / "results"
SKIPPED = 77
JOBS = int(os.environ.get("JOBS") or os.cpu_count() or 1)


@dataclass
class Result:
    name: str
    status: int
    seconds: float
    log: str


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "out").mkdir(parents=True)
    return folder


def on_host(name, command, limit, out=None, kernel="", cwd=None, producer="module"):
    """Runs a command in a scratch folder, and ends what it leaves running."""
    out = out or fresh(RESULTS / name) / "out"
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
    environment.update(ROOT=str(ROOT), BUILD=str(BUILD), OUT=str(out), KERNEL=kernel, PYTHONDONTWRITEBYTECODE="1",
                       PYTHONPATH=str(ROOT / "tests/lib"), ETAP_PRODUCER=producer,
                       PATH=f"{BUILD}/bin:{BUILD}/tests/guest:{BUILD}/tests/bench:{os.environ['PATH']}:/usr/sbin")
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="etap-test-") as scratch, open(out.parent / "log", "a") as log:
        child = subprocess.Popen(command, cwd=cwd or scratch, env=environment, stdin=subprocess.DEVNULL,
                                 stdout=log, stderr=log, start_new_session=True)
        try:
            status = child.wait(limit)
        except subprocess.TimeoutExpired:
            log.write(f"FAIL: still running after {limit} s\n")
            status = 124
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
    return Result(name, status, time.monotonic() - start, (out.parent / "log").read_text(errors="replace"))


def script(name, case):
    if case.path.suffix == ".py":
        return on_host(name, [sys.executable, case.path], case.limit())
    return checked(case, "", on_host(name, ["bash", "-c", '. "$ROOT/tests/lib/test.sh"; . "$0"', case.path],
                                     case.limit()))


def checked(case, kernel, result):
    """Adds the verdict of the test's Python half, which reads what the shell half left in $OUT."""
    if result.status or not case.check:
        return result
    out = RESULTS / result.name / "out"
    check = on_host(result.name, [sys.executable, case.check], case.limit(), out, kernel, out, case.producer)
    check.seconds += result.seconds
    return check


def _boot(kernel, cases, label):
    """One boot. Gives the results of the first tests, at least one, and any trouble outside them."""
    folder = RESULTS / label
    words = [str(ROOT / "tests/runner/drive"), str(folder)]
    for case in cases:
        fresh(folder / case.name)
        # A clock that counts instructions leaps over idle time, so there only the host keeps a limit.
        seconds = 0 if "icount" in case.tags else case.limit(kernel)
        start = "bpf" if case.producer == "bpf" else "noload" if "nomodule" in case.tags else "load"
        words += [case.name, str(case.path), str(seconds), start]
    console = folder / "console"
    console.write_text("")
    limit = int(os.environ.get("GUEST_TIMEOUT") or sum(case.limit(kernel) for case in cases) + 120)
    with subprocess.Popen([ROOT / "tests/vm/guest", "--kernel", kernel, "--no-build", "--no-module", "--timeout",
                           str(limit), "--console", console, *cases[0].vm, *shlex.split(os.environ.get("VM", "")),
                           "--", *words], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as guest:
        ended = []
        for line in guest.stdout:
            if match := re.fullmatch(r"\S+ (\d+) (\d+)\n", line):
                ended.append((int(match[1]), int(match[2]) / 100))
    before, *parts = re.split(r"^.*etap-test: (\S+)\n", console.read_text(), flags=re.M)
    printed = dict(zip(parts[::2], parts[1::2]))
    if len(ended) < len(cases) and (not ended or cases[len(ended)].name in printed):
        ended.append((None, 0))
    results = []
    for case, (status, seconds) in zip(cases, ended):
        path = folder / case.name / "log"
        log = path.read_text(errors="replace") if path.exists() else ""
        said = printed.get(case.name, "")
        if status is None or TROUBLE.search(said):
            log += "FAIL: the guest stopped\n" if status is None else "FAIL: the kernel complained\n"
            log += "".join(said.splitlines(keepends=True)[:100])
            status = 1
        results.append(Result(f"{label}/{case.name}", status, seconds, log))
    outside = before + printed.get("end", "")
    if TROUBLE.search(outside) or (guest.returncode and all(r.status in (0, SKIPPED) for r in results)):
        return results, Result(f"{label}/boot-and-unload", 1, 0, f"FAIL: status {guest.returncode}\n{outside}")
    return results, None


def in_guests(kernel, cases, label):
    """Gives (case, result) pairs. Tests that want the same machine share a boot, until one crashes it."""
    for machine in sorted({case.vm for case in cases}):
        waiting = [case for case in cases if case.vm == machine]
        while waiting:
            results, trouble = _boot(kernel, waiting, label)
            yield from zip(waiting, results)
            if trouble:
                yield None, trouble
            waiting = waiting[len(results):]


def make(*targets, jobs=JOBS):
    """Builds, and gives a Result only if that fails."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
    program = ROOT / "tests/vm/arm64" if "K=arm64" in targets else "make"
    done = subprocess.run([ROOT / "tests/vm/politely", program, "-s", f"-j{jobs}", "-C", ROOT, *targets],
                          env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return Result(f"make {' '.join(targets)[:60]}", 1, 0, done.stdout) if done.returncode else None
