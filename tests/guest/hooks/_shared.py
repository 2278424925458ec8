# SPDX-License-Identifier: MIT
"""What the checks of kernel events share."""
from etaptest import BUILD, rows

ETAP = BUILD / "bin/etap"


def number(value):
    return int(value, 0) if isinstance(value, str) else value


def facts(path):
    """The lines "NAME VALUE" and "is NAME VALUE" of a helper's output."""
    lines = [line.removeprefix("is ").split() for line in open(path)]
    return {line[0]: int(line[1]) for line in lines if len(line) == 2}


def records(path):
    found = rows(ETAP, "dump", "--json", path)
    assert not [record for record in found if record["event"] == "etap.lost"], "records were lost"
    return found


def select(found, event, **wanted):
    """The fields of an event's records, with those of the record itself, that have the wanted values."""
    merged = [{**record, **record["fields"]} for record in found if record["event"] == event]
    return [row for row in merged
            if all((number(row[key]) if type(value) is int else row[key]) == value for key, value in wanted.items())]
