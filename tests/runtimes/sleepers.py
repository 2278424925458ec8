# SPDX-License-Identifier: MIT
"""Puts threads to sleep in stacks of many shapes. Each prints its id and its stack as Python has it."""
import asyncio
import ctypes
import json
import os
import random
import sys
import threading

never, _ = os.pipe()


def sleep():
    stack, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        stack.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    os.write(1, json.dumps([threading.current_thread().name, threading.get_native_id(), stack]).encode() + b"\n")
    os.read(never, 1)


class Shop:
    def __init__(self):
        sorted([1], key=lambda _: self.größe)

    @property
    def größe(self):
        return list(self.価格())

    def 価格(self):
        yield sleep()


def through_c():
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda a, b: sleep())
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


async def awaited():
    await asyncio.sleep(0)
    sleep()


async def coroutine():
    await awaited()


def recursion(depth):
    return recursion(depth - 1) if depth else sleep()


def generated(chance):
    """Random functions, for every form of entry in a table of lines."""
    text = "f0 = sleep\n"
    for i in range(1, 9):
        text += f"def f{i}(a=0):\n"
        for _ in range(chance.randrange(60)):
            text += chance.choice(["\n" * chance.randrange(300), " a = [a,\n\n a]\n", " a = 1;" + " " * 150 + "a = 2\n",
                                   " for b in 1, 2:\n  a = b\n", " try: a = a.x\n except Exception: pass\n"])
        text += chance.choice([" f{}()\n", " [a,\n f{}(),\n a]\n", " (lambda:\n f{}())()\n"]).format(i - 1)
    names = {"sleep": sleep}
    exec(compile(text, "/made/😀.py", "exec"), names)
    names["f8"]()


seed = int(sys.argv[1])
cases = {"class": Shop, "through C": through_c, "coroutine": lambda: asyncio.run(coroutine()),
         "recursion": lambda: recursion(100), "too deep": lambda: recursion(700),
         **{f"generated {i}": lambda i=i: generated(random.Random(seed + i)) for i in range(6)}}
print(len(cases) + 1, flush=True)
for name, case in cases.items():
    threading.Thread(target=case, name=name).start()
Shop()
