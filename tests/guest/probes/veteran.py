# SPDX-License-Identifier: MIT
from _truth import compare

first, second = open("truth").read().splitlines()
assert "old-timer" in first
compare("1.etap", [first])
compare("2.etap", [second])
