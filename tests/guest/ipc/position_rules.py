# SPDX-License-Identifier: MIT
"""The same checks as for the kernel's own pairing."""
import runpy

runpy.run_module("rules")
