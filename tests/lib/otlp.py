# SPDX-License-Identifier: MIT
"""Exports a recording as OTLP/JSON, and checks that by OpenTelemetry's own schema."""
import os
import shutil
from pathlib import Path

from etaptest import ROOT, json_lines, run, skip

PACKAGE = "@opentelemetry/otlp-transformer@0.205.0"
FOLDER = Path(os.environ.get("ETAP_CACHE", Path.home() / ".cache/etap"), "otlp-0.205.0")


def _attributes(holder):
    values = {item["key"]: int(value) if kind == "intValue" else value
              for item in holder["attributes"] for kind, value in item["value"].items()}
    assert len(values) == len(holder["attributes"]), holder
    return values


def export(path, *options):
    """Returns the text, and its spans with their attributes as dictionaries."""
    text = run("etap", "export", "--format", "otlp", "-o", "-", *options, path).stdout
    return text, [{**span, "attributes": _attributes(span), "resource": _attributes(resource["resource"])}
                  for line in json_lines(text) for resource in line["resourceSpans"]
                  for span in resource["scopeSpans"][0]["spans"]]


def check_schema(text):
    if not (FOLDER / "package-lock.json").exists():
        if not shutil.which("npm"):
            skip(f"all passed but the check by OpenTelemetry's schema, which needs npm for {PACKAGE}")
        run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", FOLDER, PACKAGE)
    run("node", ROOT / "tests/lib/otlp.js", FOLDER, input=text)
    run("node", ROOT / "tests/lib/otlp.js", FOLDER, input=text.replace('"kind":', '"sort":'), status=1)
