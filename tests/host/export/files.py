# SPDX-License-Identifier: MIT
"""An export or report is whole or absent, harms no other file, and survives a damaged recording."""
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

from _scene import scene
from etaptest import SEED, equal, run
from synthetic import Recording

path = scene()
whole = Path(path).read_bytes()
COMMANDS = {"scene.pftrace": ("export", "-f", "perfetto"), "scene.ctf": ("export", "-f", "ctf"), "scene.html": ("report",)}


def small_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))


def await_temporary(process, output):
    while not any(Path().glob(f".{output}.*")):
        assert process.poll() is None
        time.sleep(0.01)


def listing():
    return {str(each): each.is_file() and each.read_bytes() for each in Path().rglob("*")}


for output, command in COMMANDS.items():
    assert f"wrote {output}" in run("etap", *command, path).stderr
    before = listing()
    assert "File too large" in run("etap", *command, path, status=1, preexec_fn=small_disk).stderr
    run("etap", *command, "-o", output, "missing.etap", status=1)
    run("etap", *command, "-o", path, path, status=2)
    with subprocess.Popen(["etap", *command, "-o", output, "-"], stdin=subprocess.PIPE) as stuck:
        stuck.stdin.write(whole[:-1])
        stuck.stdin.flush()
        await_temporary(stuck, output)
        stuck.terminate()
        equal(stuck.wait(), -signal.SIGTERM)
    run("etap", *command, path)
    assert listing() == before, f"{command} changed files, or does not give the same bytes twice"

Path("other").mkdir()
Path("other/metadata").write_text("/* CTF 1.8 */ another tracer's")
assert "already holds" in run("etap", "export", "-f", "ctf", "-o", "other", path, status=1).stderr
equal(os.listdir("other"), ["metadata"])
assert "did you mean perfetto" in run("etap", "export", "-f", "perfeto", path, status=2).stderr
assert "choose a format" in run("etap", "export", path, status=2).stderr
assert "process 999" in run("etap", "report", "--pid", "999", path).stderr

# Records of the right sizes with senseless contents, in a file that is cut short.
generator = random.Random(SEED)
made = Recording()
for event in *range(36, 41), *range(68, 122), 256:
    made.event(event, f"kernel.e{event}", [(f"f{i}", 8, 1, generator.randrange(10)) for i in range(7)])
for key in range(1, 4):
    made.thread(key, "noise", pid=generator.randint(1, 3), parent=generator.randint(0, 3))
    made.name(generator.choice((2, 3, 4, 6)), key, generator.randbytes(generator.randrange(140)))
for step in range(20000):
    payload = b"".join(generator.choice((generator.randbytes(4), generator.randrange(4).to_bytes(4, "little"), bytes(4)))
                       for _ in range(14))
    made.add(max(0, step * 100 - generator.choice((0, 0, 5000))), generator.randrange(5),
             generator.choice((1, 8, 9, 16, 17, 18, *range(32, 41), 69, 71, 77, 81, 84, 96, 97, 104, 105, 256)), payload,
             generator.randrange(3))
noise = Path(made.save("noise.etap"))
noise.write_bytes(noise.read_bytes()[:-9])
for command in *COMMANDS.values(), ("spy", "-v", "--mach-msg", "all"), ("spy", "--json"), ("spy", "--summary"):
    assert "cut" in run("etap", *command, noise).stderr, command

# Progress shows on a terminal, once the job has lasted a moment.
screen, terminal = os.openpty()
with subprocess.Popen(["etap", "export", "-f", "perfetto", "-o", "-", noise], stdout=subprocess.PIPE,
                      stderr=terminal) as slow:
    os.close(terminal)
    slow.stdout.read(1)
    time.sleep(0.4)  # it waits for room in the pipe
    slow.stdout.read()
assert os.read(screen, 100).startswith(b"\rreading")
