# SPDX-License-Identifier: MIT
"""All of the backlog is there, and none of it out of order."""
from etaptest import OUT, equal, rows

(info,) = rows("etap", "info", "--json", OUT / "backlog.etap")
equal((info["records"], info["lost"], info["late"]), (1800000, 0, 0), "records, lost and late")
