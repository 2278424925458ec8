# SPDX-License-Identifier: MIT
"""An installed tree is whole: headers, pkg-config, help, manual pages and completion."""
import os
import re
import sys
from pathlib import Path

from etaptest import BUILD, ROOT, equal, run

sys.path.append(str(ROOT / "tests/abi"))
import facts  # noqa: E402

# With the environment's absolute BUILD, make would link the programs again while other tests run them.
run("make", "-s", "-C", ROOT, "install", f"BUILD={BUILD.relative_to(ROOT)}", f"DESTDIR={Path.cwd()}/a tree", "PREFIX=/opt/etap")
prefix = Path("a tree/opt/etap").rename("etap").resolve()
os.environ["PKG_CONFIG_PATH"] = f"{prefix}/lib/pkgconfig"
os.environ["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
problems = []

# On a machine whose kernel has no headers, make builds the rest and says so, unless it was given a KDIR.
Path("uname").write_text("#!/bin/sh\necho headless\n")
Path("uname").chmod(0o755)
make = ["env", "-u", "KDIR", f"PATH={Path.cwd()}:{os.environ['PATH']}", "make", "-s", "-C", ROOT, f"BUILD={BUILD.relative_to(ROOT)}"]
assert "built without the module" in run(*make).stdout
assert "no kernel headers in /nowhere" in run(*make, "KDIR=/nowhere", status=2).stderr


def pkg_config(*words):
    return run("pkg-config", f"--define-variable=prefix={prefix}", *words, "etap").stdout.split()


# Each header stands alone. Those of module/include are for kernel code.
headers = [str(path.relative_to(folder)) for folder in (ROOT / "uapi", ROOT / "lib/etap/include")
           for path in folder.rglob("*.h") if path.name not in facts.LEFT_OUT]
sources = []
for header in headers:
    sources.append(Path(header.replace("/", "-") + ".c"))
    sources[-1].write_text(f"#include <{header}>\n#include <{header}>\ntypedef int not_empty;\n")
APP = ROOT / "tests/install/app.c"
for compiler, language, standard in (("gcc", "c", "c99"), ("clang", "c", "c99"), ("g++", "c++", "c++11"),
                                     ("clang++", "c++", "c++11")):
    for bits in ("-m32", "-m64"):
        flags = [compiler, f"-x{language}", f"-std={standard}", bits, "-Wall", "-Wextra", "-Werror",
                 "-idirafter/usr/include/x86_64-linux-gnu", *pkg_config("--cflags")]
        for more in (["-fsyntax-only", *sources], ["-O2", "-pedantic", "-Wshadow", "-Wundef", "-c", APP]):
            done = run(*flags, *more, status=None)
            if done.returncode:
                problems.append(f"{compiler} -std={standard} {bits}:\n{done.stderr[:1500]}")

run("gcc", APP, "-o", "shared", *pkg_config("--cflags", "--libs"), f"-Wl,-rpath,{prefix}/lib")
run("g++", "-xc++", APP, "-static", "-o", "static", *pkg_config("--cflags", "--libs", "--static"))
for app in ("./shared", "./static"):
    equal(run(app).stdout, "sold 3\n")
needed = re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", prefix / "lib/libetap.so.1").stdout)
equal([name for name in needed if not name.startswith("ld-linux")], ["libc.so.6"], "what libetap needs")


def page(name, sections):
    for path in prefix.glob(f"share/man/man{sections}/{name}.{sections}"):
        text = path.read_text()
        return (prefix / "share/man" / text.split()[1]).read_text() if text.startswith(".so ") else text
    problems.append(f"{name} has no manual page")
    return None


for symbol in facts.exported(prefix / "lib/libetap.so.1"):
    if "@@" not in symbol:
        problems.append(f"{symbol} has no version")
    page(symbol.split("@")[0], "3")

subcommands = re.findall(r"(?m)^  (?!etap )([a-z]+) ", run("etap", "--help").stdout)
assert {"dump", "record", "doctor"} <= set(subcommands), subcommands
for command in [[path.name] for path in prefix.glob("bin/*")] + [["etap", name] for name in subcommands if name != "help"]:
    name = "-".join(command)
    usage, manual = run(*command, "--help").stdout, page(name, "[18]")
    if "Example" not in usage:
        problems.append(f"{name} --help has no example")
    options = set(re.findall(r"(?m)^ +(?:-\w, )?(--[a-z][a-z0-9-]*)", usage)) - {"--help", "--version"}
    problems += [f"{name}'s manual page lacks {option}" for option in options if manual and option not in manual.replace("\\", "")]


def completions(*words):
    return run("bash", "-c", '. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _etap; echo "${COMPREPLY[@]}"',
               prefix / "share/bash-completion/completions" / words[0], *words).stdout.split()


equal(sorted(completions("etap", "")), sorted(subcommands))
equal(completions("etap", "rec"), ["record"])
equal(completions("etap", "doctor", "--j"), ["--json"])
equal(completions("etapdump", "--js"), ["--json"])
equal(completions("etap", "record", "--", "--j"), [])
assert not problems, "\n" + "\n".join(problems)
