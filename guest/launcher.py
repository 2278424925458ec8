# SPDX-License-Identifier: MIT
"""The work of `etap guest`, which has checked the options and passes them on in one form."""
import argparse
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Callable

from machine import Hardware, Kernel, Machine, MachineError, Share
from runner import BROKEN, Job, run

MODULES = Path("/lib/modules")
NEEDED = {"qemu-system-x86_64": "qemu-system-x86", "/bin/busybox": "busybox-static", "cpio": "cpio",
          "/sbin/modprobe": "kmod", "setpriv": "util-linux"}
# Gives the kernel of a name, or the default one, and the line that loads ETAP's module in it.
KernelFinder = Callable[[str | None], tuple[Kernel, str]]


def has_etap(release: str) -> bool:
    listing = MODULES / release / "modules.dep"
    return listing.exists() and bool(re.search(r"(?m)/etap\.ko[.\w]*:", listing.read_text()))


def installed_kernel(wanted: str | None) -> tuple[Kernel, str]:
    """The newest kernel in /boot for which the module has been built."""
    releases = sorted((path.name.removeprefix("vmlinuz-") for path in Path("/boot").glob("vmlinuz-*")),
                      key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    chosen = [name for name in releases if not wanted or re.match(rf"{re.escape(wanted)}(?!\d)", name)]
    usable = [name for name in chosen if has_etap(name)]
    if not releases:
        raise MachineError("there is no kernel in /boot; install linux-image-amd64 and linux-headers-amd64")
    if not chosen:
        raise MachineError(f"there is no kernel {wanted} in /boot, only {', '.join(releases)}")
    if not usable:
        raise MachineError(f"ETAP's module is not built for {chosen[-1]}; install etap-dkms and "
                           f"linux-headers-{chosen[-1]}")
    image = Path(f"/boot/vmlinuz-{usable[-1]}")
    if not os.access(image, os.R_OK):
        raise MachineError(f"{image} is not readable; as root, run chmod a+r on it")
    return Kernel(usable[-1], image, Path("/")), "/sbin/modprobe etap"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="etap guest", description=__doc__)
    for name in "--cpus", "--mem", "--timeout":
        parser.add_argument(name, type=int, required=True)
    for name in "--programs", "--console":
        parser.add_argument(name, type=Path)
    parser.add_argument("--accel", required=True)
    parser.add_argument("--kernel")
    parser.add_argument("--share", type=Path, action="append", default=[])
    parser.add_argument("--env", action="append", default=[])
    parser.add_argument("command", nargs="*")
    return parser.parse_args()


def shares_of(options: argparse.Namespace) -> list[Share]:
    folders = list(dict.fromkeys(folder.resolve() for folder in (Path.cwd(), *options.share)))
    for folder in folders:
        if folder in (Path("/"), Path("/usr"), Path("/etc")):
            raise MachineError(f"{folder} cannot be shared; run this in your project's folder")
    prefix = options.programs.parent
    seen = any(prefix.is_relative_to(folder) for folder in (Path("/usr"), *folders))
    return [Share(folder) for folder in folders] + ([] if seen else [Share(prefix, writable=False)])


def launch(options: argparse.Namespace, find_kernel: KernelFinder) -> int:
    for program, package in NEEDED.items():
        if not shutil.which(program):
            raise MachineError(f"{program} is missing; install {package}")
    kernel, load = find_kernel(options.kernel)
    environment = {"PATH": f"{options.programs}:/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root",
                   "LANG": "C.UTF-8", "TERM": os.environ.get("TERM", "dumb"),
                   **dict(setting.split("=", 1) for setting in options.env)}
    job = Job(shlex.join(options.command), Path.cwd(), shares_of(options), environment, options.timeout,
              before=f'{load} || complain "etap.ko did not load"\n')
    with tempfile.TemporaryDirectory(prefix="etap-guest-") as folder:
        hardware = Hardware(options.cpus, f"{options.mem}M", options.accel)
        return run(Machine(hardware, kernel, Path(folder)), job, options.console)


def main(find_kernel: KernelFinder = installed_kernel) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        return launch(parse(), find_kernel)
    except (KeyboardInterrupt, BrokenPipeError):
        return 130
    except (MachineError, OSError) as error:
        print(f"etap: {error}", file=sys.stderr)
        return BROKEN
