# SPDX-License-Identifier: MIT
"""One guest at a time on this machine, in order of arrival. As a program, it runs a command in its turn."""
import contextlib
import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

QUEUE = Path("/tmp/etap-guest-queue")


def _held(ticket):
    """Whether the ticket's owner lives; a dead one's ticket is removed."""
    try:
        with open(ticket) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        ticket.unlink()
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


@contextlib.contextmanager
def turn(label):
    """Waits until all who came earlier are done. A ticket is a file that its owner keeps locked."""
    with contextlib.suppress(FileExistsError):
        QUEUE.mkdir()
        QUEUE.chmod(0o1777)
    draft = QUEUE / f".{os.getpid()}-{time.monotonic_ns()}"
    with open(draft, "x") as file:
        os.fchmod(file.fileno(), 0o644)
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(f"pid {os.getpid()}, {label}")
        file.flush()
        door = os.open(QUEUE, os.O_RDONLY)
        fcntl.flock(door, fcntl.LOCK_EX)
        ahead = [ticket for ticket in sorted(QUEUE.glob("[0-9]*")) if _held(ticket)]
        mine = draft.rename(QUEUE / f"{time.time_ns()}-{os.getpid()}")
        os.close(door)
        try:
            for place, ticket in enumerate(ahead):
                with contextlib.suppress(FileNotFoundError), open(ticket) as other:
                    print(f"guest: {len(ahead) - place} ahead; waiting for {other.read()}", file=sys.stderr)
                    fcntl.flock(other, fcntl.LOCK_SH)
            yield
        finally:
            mine.unlink()


if __name__ == "__main__":
    with turn(sys.argv[1]):
        sys.exit(subprocess.call(sys.argv[1:]))
