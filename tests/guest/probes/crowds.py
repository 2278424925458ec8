# SPDX-License-Identifier: MIT
from _truth import compare

compare("crowds.etap", open("truth").read().splitlines())
