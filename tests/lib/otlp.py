# SPDX-License-Identifier: MIT
"""Exports a recording as OTLP/JSON, and checks that by OpenTelemetry's own schema."""
import os
import shutil
import tempfile
from pathlib import Path

from etaptest import ROOT, json_lines, run, skip

PACKAGE = "@opentelemetry/otlp-transformer@0.205.0"
FOLDER = Path(os.environ.get("ETAP_CACHE", Path.home() / ".cache/etap"), "otlp-0.205.0")


def _attributes(holder):
    values = {item["key"]: int(value) if kind == "intValue" else value
              for item in holder["attributes"] for kind, value in item["value"].items()}
    assert len(values) == len(holder["attributes"]), holder
    return values


def spans_of(text):
    """With their attributes as dictionaries."""
    return [{**span, "attributes": _attributes(span), "resource": _attributes(resource["resource"])}
            for line in json_lines(text) for resource in line["resourceSpans"]
            for span in resource["scopeSpans"][0]["spans"]]


def export(path, *options):
    """Returns the text, and its spans."""
    text = run("etap", "export", "--format", "otlp", "-o", "-", *options, path).stdout
    return text, spans_of(text)


def _schema():
    if not (FOLDER / "package-lock.json").exists():
        if not shutil.which("npm"):
            skip(f"all passed but the check by OpenTelemetry's schema, which needs npm for {PACKAGE}")
        run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", FOLDER, PACKAGE)
    return "node", ROOT / "tests/lib/otlp.js", FOLDER


def check_schema(text):
    run(*_schema(), input=text)
    run(*_schema(), input=text.replace('"kind":', '"sort":'), status=1)


def decode(protobuf):
    """The spans of one request, as OpenTelemetry's schema reads it."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(protobuf)
        file.flush()
        return spans_of(run(*_schema(), file.name).stdout + "\n")
