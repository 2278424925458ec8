# SPDX-License-Identifier: MIT
"""The packages install in their usual ways, and programs run without the module or the library."""
import os
import re
import shutil
from pathlib import Path

from etaptest import BUILD, ROOT, equal, run

PYTHON = "/usr/bin/python3"
release = re.search(r'ETAP_RELEASE "(.*)"', (ROOT / "uapi/etap/version.h").read_text())[1]
for manifest in "python/pyproject.toml", "rust/Cargo.toml":
    assert f'\nversion = "{release}"\n' in (ROOT / "bindings" / manifest).read_text(), f"{manifest} is not of {release}"

source = shutil.copytree(ROOT / "bindings/python", "source")
run(PYTHON, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--target", "site", f"./{source}")
assert Path("site/etap/py.typed").exists()
for libraries in "", BUILD / "lib":
    environment = {**os.environ, "PYTHONPATH": "site", "LD_LIBRARY_PATH": str(libraries)}
    for command in [PYTHON, "-Werror", f"{source}/examples/shop.py"], [BUILD / "tests/guest/rust_shop"]:
        done = run(*command, env=environment)
        equal((done.stdout, done.stderr), ("sold 3\n", ""))

# With ETAP_DISABLE nothing is left to link, even without optimization, and with it not even a name.
for compiler, *flags in ("gcc", "-std=c99", "-O0"), ("clang", "-std=c99", "-O0"), ("g++", "-xc++", "-std=c++20", "-O0"), \
                        ("clang++", "-xc++", "-std=c++20", "-O2"), ("gcc", "-O2"):
    run(compiler, *flags, "-DETAP_DISABLE", "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror", f"-I{ROOT}/uapi",
        f"-I{ROOT}/lib/etap/include", ROOT / "tests/install/app.c", "-o", "disabled")
    equal(run("./disabled").stdout, "sold 3\n")
    assert "-O0" in flags or b"checkout" not in Path("disabled").read_bytes()
