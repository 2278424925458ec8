# SPDX-License-Identifier: MIT
import otlp
from etaptest import OUT, equal

spans = [span for body in (OUT / "spans").iterdir() for span in otlp.decode(body.read_bytes())]
[slow] = [span for span in spans if span["attributes"].get("etap.client.comm") == "redis-cli"
          and not span["attributes"].get("etap.unfinished")]
equal(slow["resource"]["service.name"], "redis-server")
equal(slow["attributes"]["etap.cause"], "timer")
assert int(slow["endTimeUnixNano"]) - int(slow["startTimeUnixNano"]) >= 1.5e9, slow
