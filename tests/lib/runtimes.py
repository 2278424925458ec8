# SPDX-License-Identifier: MIT
"""Compares the stacks that ETAP reads from a stopped interpreter or JVM with what that prints itself."""
import json
import random
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from etaptest import BUILD, ROOT, SEED, equal, run, scale

Frame = namedtuple("Frame", "function file line image")
CUT = 1
SOURCES = ROOT / "tests/runtimes"
DEBIAN_JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")


def conda(name):
    """The folder of one of the environments that tests/runtimes/install knows."""
    return Path(run(SOURCES / "install", name).stdout.strip())


def line_of(name, comment):
    return next(number for number, line in enumerate((SOURCES / name).read_text().splitlines(), 1) if line.endswith(comment))


class Subject(subprocess.Popen):
    def __init__(self, *command):
        super().__init__(["stack_of", *map(str, command)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         encoding="utf-8")

    def stack(self, tid):
        print(tid, file=self.stdin, flush=True)
        frames = []
        while not (line := self.stdout.readline()).startswith("end "):
            function, file, number, image = line.rstrip("\n").split("\t")
            frames.append(Frame(function, file, int(number), image))
        return frames, int(line.split()[1])

    def stack_once(self, tid, is_ready):
        """A thread prints its stack a moment before it sleeps."""
        deadline = time.monotonic() + 60
        while not is_ready((found := self.stack(tid))[0]) and time.monotonic() < deadline:
            time.sleep(0.01)
        return found


def is_in_read(frames):
    return frames[0].function.endswith(("read", "syscall_cancel", "syscall_cancel_arch"))


def python_sleepers(subject):
    return [json.loads(subject.stdout.readline()) for _ in range(int(subject.stdout.readline()))]


def check_python(python):
    with Subject(python, SOURCES / "sleepers.py", SEED) as subject:
        for name, tid, wanted in python_sleepers(subject):
            frames, flags = subject.stack_once(tid, is_in_read)
            ours = [list(frame[:3]) for frame in frames if frame.image == "[python]"]
            what = f"{python}: {name}"
            equal(ours[0][0], "sleep", what)
            if name == "too deep":
                assert flags & CUT and len(ours) > 500, (what, flags, len(ours))
                wanted = wanted[:len(ours) - 1]
            else:
                equal(flags, 0, what)
            equal(ours[1:], wanted, what)
            assert not [frame for frame in frames if frame.function == "_PyEval_EvalFrameDefault"], (what, frames)
            if name == "through C":
                functions = [frame.function for frame in frames]
                in_libc = next(i for i, function in enumerate(functions) if "qsort" in function)
                assert functions.index("through_c.<locals>.<lambda>") < in_libc < functions.index("through_c"), functions


def check_unknown_python(python):
    with Subject(python, SOURCES / "sleepers.py", SEED) as subject:
        frames, _ = subject.stack_once(python_sleepers(subject)[0][1], is_in_read)
        assert "_PyEval_EvalFrameDefault" in [frame.function for frame in frames], frames
        assert "[python]" not in [frame.image for frame in frames], frames
        equal(frames[-1].image, "[note]")
        return frames[-1].function


def check_java(jdk, *options):
    """With -Xbatch the JVM waits for each compilation, so what is compiled does not depend on time."""
    with Subject(jdk / "bin/java", "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Sleepers::maybeSleep",
                 *options, "-cp", BUILD / "tests/guest/java", "Sleepers") as subject:
        *sleepers, (_, busy) = [subject.stdout.readline().split() for _ in range(4)]
        for name, tid, *wanted in sleepers:
            frames, flags = subject.stack_once(tid, lambda frames: any("Unsafe.park" in f.function for f in frames))
            ours = [f"{frame.function}:{frame.line}" for frame in frames
                    if frame.file.endswith(".java") and not frame.function.endswith(".runWith")]
            what = f"{jdk} {options}: {name}"
            equal(ours[-len(wanted) + 1:], wanted[1:], what)
            equal((ours[-len(wanted)].split(":")[0], flags & CUT), ("Sleepers.sleep", 0), what)
        check_busy_java(subject, busy, f"{jdk} {options}")


def check_busy_java(subject, tid, what):
    """Stops it anywhere, also while it builds a frame or is in a stub."""
    chance, rounds, whole = random.Random(SEED), scale(300, 3000), 0
    in_fib = []
    for _ in range(rounds):
        time.sleep(chance.random() / 2000)
        frames, flags = subject.stack(tid)
        calls = [frame.function.split(".", 1)[1] for frame in frames if frame.function.startswith("Sleepers.")]
        whole += not flags & CUT
        if not flags:
            equal(calls[-2:], ["busy", "main"], f"{what}: {frames}")
            assert not ("fib" in calls and "text" in calls), (what, frames)
        if frames[0].function == "Sleepers.fib" and "-Xint" not in what:
            in_fib.append(flags)
        if flags & CUT:
            print("cut short:", [frame.function for frame in frames])
    print(f"{what}: {whole} of {rounds} stacks are whole")
    assert whole > 0.9 * rounds, what
    assert sum(map(bool, in_fib)) <= 2 + len(in_fib) / 100, f"{what}: a compiled frame's caller was guessed: {in_fib}"


def check_moved_code(jdk):
    """Only the two classes are compiled, and their code is freed as early as the JVM can."""
    with Subject(jdk / "bin/java", "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet",
                 "-XX:CompileCommand=compileonly,Reloader$*::accept", "-XX:SweeperThreshold=0",
                 "-cp", BUILD / "tests/guest/java", "Reloader") as subject:
        for number in range(12):
            tid, name = subject.stdout.readline().split()
            frames, _ = subject.stack_once(tid, lambda frames: any("Unsafe.park" in f.function for f in frames))
            equal({frame.function for frame in frames if frame.function.endswith(".accept")}, {name + ".accept"}, f"round {number}")
            Path(f"round-{number}").touch()
        subject.stdout.readline()
    for path in Path().glob("round-*"):
        path.unlink()
