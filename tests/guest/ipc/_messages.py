# SPDX-License-Identifier: MIT
"""Reads the message records of a recording."""
import json
import subprocess
from types import SimpleNamespace


def records(path, *options):
    """Each record with its fields as attributes; a loss fails the test."""
    with subprocess.Popen(["etap", "dump", "--json", *options, path], stdout=subprocess.PIPE) as dump:
        for line in dump.stdout:
            row = json.loads(line)
            assert row["event"] != "etap.lost", f"records were lost: {row}"
            record = SimpleNamespace(**{**row, **row["fields"]})
            record.event = record.event.removeprefix("ipc.")
            if "voucher" in row["fields"]:
                record.voucher = int(record.voucher or "0", 16)
            if "flags" in row["fields"]:
                words = record.flags
                record.flags = set(words if isinstance(words, list) else words.replace("|", ",").split(",")) - {"", "0"}
            yield record
    assert dump.returncode == 0
