# SPDX-License-Identifier: MIT
from _check import blames, steps, truth, why
from etaptest import OUT, equal, run

known = truth()
victims = sorted(why("postgres", "--client", known["victim_client"]), key=lambda request: request["time"])
for name, victim in zip(("sleeping", "idling", "noisy_sleeping", "noisy_idling"), victims, strict=True):
    equal(victim["server"]["pid"], known["victim"], "the victim's backend")
    equal(victim["name"], "tcp :5432")
    # psql's own timing encloses the request.
    assert known[f"{name}_ms"] / 2 < victim["latency_ns"] / 1e6 < known[f"{name}_ms"] + 1, (name, victim)
    if name.endswith("sleeping"):
        blames(victim, known["holder"], "timer", known["holder_client"])
    else:
        blames(victim, known["shell"], "timer")
    assert any(step["other"] and step["other"]["pid"] == known["holder"] and step["detail"] == "SIGURG"
               for step in steps(victim["path"])), name
    beside = why("postgres", "--from", f"{victim['time'] / 1e9:.6f}",
                 "--to", f"{(victim['time'] + victim['latency_ns']) / 1e9:.6f}")
    equal({request["client"]["comm"] for request in beside}, {"psql", "pgbench"} if "noisy" in name else {"psql"})

text = run("etap", "why", "--request", victims[0]["request"], OUT / "postgres.etap").stdout
verdict = f"waiting for postgres ({known['holder']}), which slept in pg_sleep for psql ({known['holder_client']})"
assert verdict in text, text
