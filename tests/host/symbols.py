# SPDX-License-Identifier: MIT
"""Every command that shows a bare offset says how to get its name, and doing so gives the name."""
import os
import re
import struct
from pathlib import Path

from etaptest import run
from synthetic import ACCEPTED, BYTES, CONNECTED, REPLY, STRING, UNIX, UNSIGNED, WORDS, Recording

BUILD_ID = "abcdef01"
IMAGE, STACK, MALLOC, WAIT, WAITED = range(1025, 1030)
SAMPLE = 32768  # the first event that a tool may define
FRAME_NAME, UNNAMED, WITHIN = 280, 2, 4
LOADED_AT = 0x400000

os.mkdir("debug")
Path("app.c").write_text(r"""
static void grind(void) { for (volatile int i = 0;; i++); }
static void before_assembly(void) { grind(); }
__asm__(".fill 256");
int main(void) { before_assembly(); }
""")
run("sh", "-c", f"cc -fno-toplevel-reorder -Wl,--build-id=0x{BUILD_ID} -o debug/app app.c && strip -o app debug/app")
APP = bytes(Path("app").resolve())
offsets = {name: int(offset, 16) for name, offset in
           re.findall(r"<(\w+)> \(File Offset: (\w+)\):", run("objdump", "-dF", "debug/app").stdout)}


def numbers(*names):
    return [(name, 8, UNSIGNED) for name in names]


def with_slices(fixed, *parts):
    """A payload whose fixed part ends in one slice for each of the parts."""
    at, slices = len(fixed) + 4 * len(parts), b""
    for part in parts:
        slices += struct.pack("<HH", at, len(part))
        at += len(part)
    return fixed + slices + b"".join(parts)


def recording(path, function, flags):
    """A server that computes, allocates and waits for a lock in one function, during one request."""
    made, bare = Recording(), f"app+{offsets[function]:#x}".encode()
    made.thread(10, "client")
    made.thread(20, "app")
    made.channel(1, UNIX, (10, CONNECTED, 0, (0,) * 4), (20, ACCEPTED, 0, (0,) * 4))
    made.event(SAMPLE, "prof.sample", [("function", 4, STRING), ("stack", 4, WORDS), ("hz", 4, UNSIGNED),
                                       ("flags", 2, UNSIGNED), ("lost", 2, UNSIGNED)])
    made.event(IMAGE, "heap.image", [*numbers("space", "start", "size", "offset", "bias"), ("path", 4, STRING),
                                     ("build_id", 4, BYTES)])
    made.event(STACK, "heap.stack", [*numbers("stack", "space", "cut"), ("frames", 4, WORDS)])
    made.event(MALLOC, "heap.malloc", numbers("ptr", "bytes", "stack"))
    made.event(WAIT, "pthread.wait", numbers("lock", "kind", "stack"))
    made.event(WAITED, "pthread.waited", numbers("lock", "error"))
    made.name(FRAME_NAME, 1, struct.pack("<IHH", 0, flags, 0) + b"\0".join([bare, b"", APP, BUILD_ID.encode(), b""]))
    made.switch(0, 0, 10, state=0)
    made.send(100, 10, 1, channel=1)
    made.waking(110, 10, 20)
    made.switch(120, 10, 20)
    made.recv(130, 20, 1, channel=1)
    made.add(200, 20, IMAGE, with_slices(struct.pack("<5Q", 1, LOADED_AT, 1 << 20, 0, LOADED_AT), APP,
                                         bytes.fromhex(BUILD_ID)))
    made.add(210, 20, STACK, with_slices(struct.pack("<3Q", 1, 1, 0), struct.pack("<Q", LOADED_AT + offsets[function] + 5)))
    made.add(220, 20, MALLOC, struct.pack("<3Q", 4096, 100, 1))
    made.add(230, 20, WAIT, struct.pack("<3Q", 8192, 0, 1))
    made.add(9000, 20, WAITED, struct.pack("<2Q", 8192, 0))
    for time in range(10**6, 10**7, 10**6):
        made.add(time, 20, SAMPLE, struct.pack("<4HI2HQ", 24, len(bare), 16, 8, 999, 0, 0, 1) + bare)
    made.send(10**7, 20, 2, channel=1, end=1, flags=REPLY)
    made.waking(10**7 + 10, 20, 10)
    made.switch(10**7 + 20, 20, 10)
    made.recv(10**7 + 30, 10, 2, channel=1, end=0, flags=REPLY)
    return made.save(path)


def shown(command, *options):
    done = run("etap", command[0], *options, *command[1:])
    return done.stdout + done.stderr


path = recording("app.etap", "grind", UNNAMED | WITHIN)
COMMANDS = [("prof", path), ("prof", "--diff", path, path), ("why", path), ("leaks", path), ("locks", path),
            ("report", "-o", "-", path), ("export", "-f", "perfetto", "-o", "-", path)]
for command in COMMANDS:
    text = shown(command)
    assert "app+0x" in text and re.search(f"app is stripped .*{BUILD_ID}.* --debug-dir", text), (command, text)
    text = shown(command, "--debug-dir", "debug")
    assert "grind" in text and "is stripped" not in text, (command, text)
    # Perfetto's table of frames keeps the offset too, though no stack uses it.
    assert "app+0x" not in text or command[0] == "export", (command, text)

# The first release gave code that has no unwind entry the offset of the function before it.
for function, flags, is_named in (("grind", UNNAMED, True), ("before_assembly", UNNAMED, False),
                                  ("before_assembly", UNNAMED | WITHIN, True)):
    text = shown(("prof", recording("old.etap", function, flags)), "--debug-dir", "debug")
    assert (function in text) == is_named, text

# On another machine the program itself is missing too, and a server has both files.
os.makedirs(f"server/buildid/{BUILD_ID}")
for kind, source in ("debuginfo", "debug/app"), ("executable", "app"):
    os.rename(source, f"server/buildid/{BUILD_ID}/{kind}")
server = Path("server").resolve().as_uri()
os.environ.update(DEBUGINFOD_CACHE_PATH=str(Path("downloads").resolve()), DEBUGINFOD_URLS=server)
for command in COMMANDS:
    assert "grind" not in shown(command), f"{command} downloaded unasked"
del os.environ["DEBUGINFOD_URLS"]
for command in COMMANDS:
    assert "grind" in shown(command, "--debuginfod", server), command
