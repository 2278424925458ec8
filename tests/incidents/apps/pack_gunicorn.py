# SPDX-License-Identifier: MIT
"""pack_gunicorn.py PROGRAM: writes a launcher of Debian's gunicorn, with its imports in one archive.

Under emulation, finding and reading each module by itself takes most of a minute.
"""
import importlib
import os
import py_compile
import sys
import types
import zipfile
from pathlib import Path

WANTED = ("gunicorn.app.wsgiapp", "gunicorn.workers.sync", "gunicorn.workers.gthread", "gunicorn.glogging",
          "gunicorn.instrument.statsd", "concurrent.futures.thread")
# These load data or extensions from beside their own files, or are loaded before any archive can be.
LEFT_OUT = ("encodings", "importlib", "__main__")
LAUNCHER = """#!/usr/bin/python3 -ISB
import sys
sys.path = [__file__ + ".zip", *sys.path, "/usr/lib/python3/dist-packages"]
from gunicorn.app.wsgiapp import run
run()
"""


def main() -> None:
    program = Path(sys.argv[1])
    # Gunicorn needs it only for workers from other packages, and it reads the whole library.
    sys.modules["pkg_resources"] = types.ModuleType("pkg_resources")
    for name in WANTED:
        importlib.import_module(name)
    with zipfile.ZipFile(f"{program}.zip", "w") as archive:
        archive.writestr("pkg_resources.py", "")
        for name, module in list(sys.modules.items()):
            source = getattr(module, "__file__", None) or ""
            if source.endswith(".py") and module.__name__ == name and name.split(".")[0] not in LEFT_OUT:
                path = name.replace(".", "/") + ("/__init__" if hasattr(module, "__path__") else "")
                compiled = py_compile.compile(source, f"{program}.pyc", doraise=True)
                archive.write(str(compiled), f"{path}.pyc")
    program.write_text(LAUNCHER)
    os.chmod(program, 0o755)


if __name__ == "__main__":
    main()
