# SPDX-License-Identifier: MIT
"""A WSGI application whose handler sleeps, computes, or waits for an event that never comes."""
import threading
import time


def spin(until):
    while time.thread_time() < until:
        sum(range(20000))


def handle(path):
    if path == "/sleep":
        time.sleep(0.7)  # sleeps here
    if path == "/spin":
        spin(time.thread_time() + 0.7)  # spins here
    if path == "/hang":
        threading.Event().wait()  # hangs here


def application(environment, start_response):
    handle(environment["PATH_INFO"])
    start_response("204 No Content", [])
    return []
