# SPDX-License-Identifier: MIT
"""Reads the message records of a recording."""
import json
import subprocess
from types import SimpleNamespace


def records(path, lossy=False):
    """Each record with its fields as attributes; a loss fails the test, unless it is expected."""
    with subprocess.Popen(["etap", "dump", "--json", path], stdout=subprocess.PIPE) as dump:
        for line in dump.stdout:
            row = json.loads(line)
            assert lossy or row["event"] != "etap.lost", f"records were lost: {row}"
            record = SimpleNamespace(**{**row, **row["fields"]})
            record.event = record.event.removeprefix("ipc.")
            if "voucher" in row["fields"]:
                record.voucher = int(record.voucher or "0", 16)
            if "flags" in row["fields"]:
                words = record.flags
                record.flags = set(words if isinstance(words, list) else words.replace("|", ",").split(",")) - {"", "0"}
            yield record
    assert dump.returncode == 0


def names_in(path):
    """What ipc-names printed: the latest words for each kind and key."""
    return {(row[0], int(row[1])): row[2:] for row in (line.split("\t") for line in path.read_text().splitlines())}
