# SPDX-License-Identifier: MIT
"""Computes for ever in a child of fork(): in its first thread, and in a second one that has a name."""
import _thread
import posix
import zlib


def leaf():
    return sum(range(3000))  # the first thread is here


def first():
    while True:
        sorted([0], key=lambda _: leaf())  # the first thread calls here


def second():
    posix.write(posix.open("/proc/thread-self/comm", posix.O_WRONLY), b"packer")
    while True:
        zlib.compress(bytes(1 << 20))  # the second thread is here


if posix.fork():
    posix.wait()
_thread.start_new_thread(second, ())
first()
