# SPDX-License-Identifier: MIT
"""The recorder's speed, natively, on made-up machines whose every CPU gives the records of a busy Redis."""
import os
import subprocess

from etaptest import BUILD, OUT, row


def replay(cpus, threads):
    """For each record, nanoseconds by the clock, of all threads, and of the first."""
    command = [BUILD / "tests/bench/recorder-replay", OUT / "redis.etap", cpus, threads, max(2, 256 // cpus)]
    done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True)
    return [float(word) for word in done.stderr.split()[1:4]]


cores = len(os.sched_getaffinity(0))
for cpus in 8, 64, 256:
    alone, _, _ = replay(cpus, 1)
    clock, _, _ = replay(cpus, cores)
    row(f"{cpus} CPUs, one thread", "million records a second", f"{1000 / alone:.1f}")
    row(f"{cpus} CPUs, {cores} threads", "million records a second", f"{1000 / clock:.1f}")
    # The first thread packs its share too. The rest of its time is what more threads cannot take over.
    threads = min(cpus, 64)
    _, every, first = replay(cpus, threads)
    row(f"{cpus} CPUs, {threads} threads: the first one's time", "ns a record", f"{first:.1f}", "all threads'",
        f"{every:.1f}")
