# SPDX-License-Identifier: MIT
"""Two guests on one wire. They take turns, so that only one is ever running.

A guest's clock stands still while it is stopped, so each sees steady time. The turn goes to the one
that has had less, which keeps the two clocks within a turn of each other.
"""
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from machine import BOOT_LIMIT, MachineError
from runner import run

TURN = 0.004


class Guest:
    """A QEMU that was started stopped, by its QMP socket."""

    def __init__(self, machine, ending):
        self.had = self.resumed = 0.0
        self.socket = socket.socket(socket.AF_UNIX)
        while self.socket.connect_ex(str(machine.folder / "qmp")):
            if ending.done():
                raise MachineError("QEMU did not start")
            time.sleep(0.01)
        self.socket.settimeout(BOOT_LIMIT)
        self.replies = self.socket.makefile()
        self.order("qmp_capabilities")

    def order(self, command):
        """Returns once QEMU has done it; False if QEMU has ended."""
        try:
            self.socket.sendall(json.dumps({"execute": command}).encode())
            for reply in map(json.loads, self.replies):
                if reply.get("event") == "RESUME":
                    self.resumed = reply["timestamp"]["seconds"] + reply["timestamp"]["microseconds"] / 1e6
                if "error" in reply:
                    raise MachineError(f"QEMU refused `{command}`: {reply['error']['desc']}")
                if "return" in reply:
                    return True
        except ConnectionError:
            pass
        return False

    def take_turn(self):
        """Returns with the guest stopped, or False if it has ended."""
        if not self.order("cont"):
            return False
        time.sleep(TURN)
        # Its clock stops at once, though its CPUs may take a while.
        self.had += time.time() - self.resumed
        return self.order("stop")


def run_pair(machines, jobs, consoles):
    """Gives the first status that is not 0. The caller must have the turn of a guest."""
    with ThreadPoolExecutor(len(machines)) as pool:
        endings = [pool.submit(run, *parts) for parts in zip(machines, jobs, consoles)]
        guests = []
        try:
            guests += map(Guest, machines, endings)
            while len(guests) > 1:
                behind = min(guests, key=lambda guest: guest.had)
                if not behind.take_turn():
                    guests.remove(behind)
            guests[0].order("cont")
            statuses = [ending.result() for ending in endings]
            return statuses[0] or statuses[1]
        finally:
            for machine in machines:
                machine.kill()
