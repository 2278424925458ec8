# SPDX-License-Identifier: MIT
"""A WSGI app: /NAME/NUMBER runs the function of that name. Any other path answers at once."""
import fcntl
import mmap
import os
import socket
import threading
import time

MIB = 1 << 20
MADV_PAGEOUT = 21
BURN = """DO $$ DECLARE until timestamptz := clock_timestamp() + '%d ms'; BEGIN
          WHILE clock_timestamp() < until LOOP PERFORM md5(repeat('x', 9999)); END LOOP; END $$"""
kept = []
mutex = threading.Lock()

if "SHOP_DATABASE" in os.environ:
    import psycopg2
    database = psycopg2.connect(host="127.0.0.1", user="postgres", sslmode="disable", gssencmode="disable")
    database.autocommit = True
    database.cursor().execute(BURN % 1)


def sleep(ms):
    time.sleep(ms / 1000)


def compute(ms):
    until = time.thread_time() + ms / 1000
    while time.thread_time() < until:
        sum(range(2000))


def native(count):
    sum(range(count))


def exclusive(ms):
    with mutex:
        compute(ms)


def locked(_):
    with open("lock") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def touch(mib):
    pages = mmap.mmap(-1, mib * MIB, mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    for at in range(0, len(pages), mmap.PAGESIZE):
        pages[at] = 1
    return pages


def keep(mib):
    """Random bytes, so that compressed swap has work to do."""
    kept.append(touch(mib))
    noise = os.urandom(MIB // 2).hex().encode()
    for _ in range(mib):
        kept[-1].write(noise)


def page_out(_):
    kept[0].madvise(MADV_PAGEOUT)


def read_kept(_):
    sum(kept[0][::mmap.PAGESIZE])


def write(mib):
    with open("disk/upload", "wb", buffering=0) as file:
        for _ in range(mib):
            file.write(bytes(MIB))


def query(ms):
    database.cursor().execute(BURN % ms if ms else "SELECT 1")


def resolve(_):
    try:
        socket.getaddrinfo(b"payments.example.", 443)
    except socket.gaierror:
        pass


def sqlite(_):
    import sqlite3
    connection = sqlite3.connect("shop.db", timeout=20)
    connection.executescript("CREATE TABLE IF NOT EXISTS visit (n); INSERT INTO visit VALUES (1)")
    connection.close()


ACTIONS = {action.__name__: action for action in (sleep, compute, native, exclusive, locked, touch, keep, page_out,
                                                  read_kept, write, query, resolve, sqlite)}


def app(environment, start):
    name, _, number = environment["PATH_INFO"][1:].replace("-", "_").partition("/")
    if name in ACTIONS:
        ACTIONS[name](int(number or 0))
    start("200 OK", [("Content-Length", "2")])
    return [b"ok"]
