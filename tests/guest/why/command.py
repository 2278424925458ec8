# SPDX-License-Identifier: MIT
"""The critical path of the build is the slow job and then the link. The quick jobs only run beside it."""
from _check import steps, why
from etaptest import equal, run

(build,) = why("build")
equal((build["kind"], build["name"]), ("command", "make"), "the request")
equal([step["arguments"] for step in steps(build["path"]) if step["cause"] == "timer" and not step["steps"]],
      ["sleep 1.5", "sleep 0.25"], "the jobs on the path")
# Further down a quick job may appear, since it may read in a page of /usr/bin/sleep that the slow one waits for.
equal([step["other"]["arguments"] for step in build["path"] if step["state"] == "on_child"],
      ["sleep 1.5", "sleep 0.25"], "the children that make waited for")
equal(build["culprit"]["arguments"], "sleep 1.5", "the culprit")
assert build["culprit"]["ns"] >= 1.5e9, build["culprit"]
assert "sleep 1.5" in run("etap", "why", "build.etap").stdout
assert "0.0123" not in run("etap", "dump", "plain.etap").stdout, "arguments are recorded only on demand"
