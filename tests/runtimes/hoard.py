# SPDX-License-Identifier: MIT
"""Keeps memory, and makes one thread wait for a lock and another for an event."""
import os
import threading
import time

kept = []
lock, event = threading.Lock(), threading.Event()


def hoard():
    kept.append(bytearray(1000000))  # allocates here


def want_lock():
    with lock:  # waits here
        pass


def is_in_futex(thread):
    """For good: a thread that waits for the interpreter's lock wakes now and then."""
    def state():
        with open(f"/proc/self/task/{thread.native_id}/status") as status:
            return [line for line in status if line.startswith(("State", "voluntary"))]
    before = state()
    time.sleep(0.1)
    return state() == before and "sleeping" in before[0]


for _ in range(7):
    hoard()
threads = [threading.Thread(target=want_lock), threading.Thread(target=event.wait)]
with lock:
    for thread in threads:
        thread.start()
    while not all(map(is_in_futex, threads)):
        pass
event.set()
for thread in threads:
    thread.join()
os._exit(0)
