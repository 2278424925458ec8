# SPDX-License-Identifier: MIT
from _check import blames, steps, truth, why
from etaptest import OUT, equal, run

known = truth()
for name in "sleeping", "idling", "noisy_sleeping", "noisy_idling":
    victim = why(name, "--client", known["victim_client"])[0]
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
    if not name.startswith("noisy"):
        equal({request["client"]["comm"] for request in why(name)}, {"psql"}, "the clients")

text = run("etap", "why", "--client", known["victim_client"], OUT / "sleeping.etap").stdout
verdict = f"waiting for postgres ({known['holder']}), which slept on a timer for psql ({known['holder_client']})"
assert verdict in text, text
assert len(why("noisy_sleeping", "--client", "pgbench")) > 10
