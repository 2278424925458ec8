# SPDX-License-Identifier: MIT
"""The kernels that a checkout runs in guests, and what it builds for them."""
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.append(str(ROOT / "guest"))
from machine import Kernel, MachineError  # noqa: E402


def cached_kernel(name):
    found = subprocess.run([HERE / "kernel", name], stdout=subprocess.PIPE, text=True)
    if found.returncode:
        raise MachineError(f"there is no kernel {name}")
    folder = Path(found.stdout.strip())
    return Kernel((folder / "release").read_text().strip(), folder / "image", folder / "root", cache=folder,
                  arm64_root=folder / "userland" if name == "arm64" else None)


def build_for(name, target):
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS", "BUILD"))}
    make = [HERE / "politely", HERE / "arm64" if name == "arm64" else "make", "-s", "-C", ROOT, f"K={name}", target]
    if subprocess.run(make, stdout=sys.stderr, env=clean).returncode:
        raise MachineError(f"the build for kernel {name} failed")
