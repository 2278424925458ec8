# SPDX-License-Identifier: MIT
"""The pipe's only message was sent while no name could be made."""
import json

from _messages import names_in, records
from etaptest import OUT, equal

assert json.loads((OUT / "info").read_text())["lost_names"], "the spare names were not used up"
(send,) = [r for r in records(OUT / "starved.etap", lossy=True) if r.event == "send" and r.bytes == 77]
equal(names_in(OUT / "names")["channel", send.channel][0], "1", "the channel's type")
