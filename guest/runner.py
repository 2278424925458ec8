# SPDX-License-Identifier: MIT
"""Runs one job in a machine, passes its output on, and gives its exit status."""
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping

from machine import HERE, TROUBLE, Machine, MachineError, Share

BROKEN = 99


@dataclass
class Job:
    command: str  # for bash; empty for a shell on the terminal
    folder: Path
    shares: list[Share]
    environment: Mapping[str, object]
    timeout: float  # seconds; a shell has no limit
    # Lines for the guest's first process, which has busybox as $bb, and `complain WHY` to fail the run.
    before: str = ""
    after: str = ""
    files: dict[str, str] = field(default_factory=dict)  # that those lines find in $job


def write_job(job: Job, folder: Path) -> None:
    size = shutil.get_terminal_size()
    settings = {"now": int(time.time()), "rows": size.lines, "columns": size.columns, "folder": job.folder,
                "interactive": "" if job.command else 1}
    # Someone at a shell edits and rebuilds on the host meanwhile.
    caching = "loose" if job.command else "mmap"
    outer_first = sorted(enumerate(job.shares), key=lambda pair: len(pair[1].path.parts))
    files = {
        "settings": "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items()),
        "environment": "".join(f"export {name}={shlex.quote(str(value))}\n"
                               for name, value in job.environment.items()),
        "shares": "".join(f"share share{number} {shlex.quote(str(share.path))} {caching}\n"
                          for number, share in outer_first),
        "command": (job.command or r"PS1='etap-guest:\w\$ '") + "\n",
        "before": job.before, "after": job.after, **job.files,
    }
    for name, text in files.items():
        (folder / name).write_text(text, errors="surrogateescape")
    shutil.copy(HERE / "job", folder)


def relay(qemu: "subprocess.Popen[bytes]", folder: Path, deadline: float) -> bool:
    """Copies the command's output until QEMU ends. False if time ran out first."""
    with open(folder / "stdout", "rb") as stdout, open(folder / "stderr", "rb") as stderr:
        while True:
            ended = qemu.poll() is not None or (folder / "done").exists()
            for source, sink in ((stdout, sys.stdout), (stderr, sys.stderr)):
                sink.buffer.write(source.read())
                sink.flush()
            if ended or time.monotonic() > deadline:
                return ended
            time.sleep(0.05)


def run(machine: Machine, job: Job, keep_console: Path | None) -> int:
    folder = machine.folder
    problem = None
    for name in ("stdout", "stderr", "console"):
        (folder / name).touch()
    write_job(job, folder)
    try:
        with machine.running(job.shares, terminal=not job.command) as qemu:
            if not job.command:
                qemu.wait()
            elif not relay(qemu, folder, time.monotonic() + job.timeout):
                problem = f"still running after {job.timeout:.0f} s; --timeout gives more"
    except (MachineError, TimeoutError, ConnectionError) as error:
        problem = str(error)
    console = (machine.boot_log + (folder / "console").read_text(errors="replace")).replace("\r", "")
    if keep_console:
        keep_console.write_text(console)
    lines = console.splitlines()
    first = next((n for n, line in enumerate(lines) if TROUBLE.search(line)), None)
    if first is not None:
        shown, problem = lines[max(first - 3, 0):first + 120], f"the kernel complained: {lines[first]}"
    elif problem or not (folder / "done").exists():
        shown, problem = lines[-30:], problem or "it stopped before the command ended"
    else:
        return int((folder / "status").read_text())
    print(*shown, f"guest: {problem}", sep="\n", file=sys.stderr)
    return BROKEN
