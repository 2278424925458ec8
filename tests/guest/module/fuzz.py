# SPDX-License-Identifier: MIT
from etaptest import equal, json_lines

records = [r for r in json_lines(open("dump").read()) if r["event"] != "etap.lost"]
equal({r["event"].split(".")[0] for r in records}, {"user", "etap"}, "the subsystems that a user reached")
equal({r["comm"] for r in records}, {"device_fuzz"})
