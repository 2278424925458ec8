# SPDX-License-Identifier: MIT
from _truth import compare
from etaptest import equal

records = compare("lives.etap", open("truth").read().splitlines())
equal([r["fields"]["data"] for r in records if r["event"] == "user.probe"], ["ab" * 32], "the interrupted probe")
