# SPDX-License-Identifier: MIT
"""The scenes read as they were played, and the same live as from the recording."""
import re
from pathlib import Path

from etaptest import equal, run

truth = dict(line.split() for line in Path("truth").read_text().splitlines())
client, server, voucher, inversion = (truth[name] for name in ("client", "server", "voucher", "inversion"))
saved = run("etap", "spy", "--mach-msg", "user", "--raw-timestamps", "--mach-absolute-time", "--look-ahead", "5s",
            "scenes.etap").stdout


def of_the_scenes(text):
    """Each line as its time, type, thread, thread's voucher, pid, and what follows ";;"."""
    found = (re.fullmatch(r" *(\d+) +(\S+) +(\d+) +(\S+) .*\((\d+)\)  ;; *(.*)", line) for line in text.splitlines())
    return [(int(match[1]), *match.groups()[1:5], " ".join(match[6].split()))
            for match in found if match and match[5] in (client, server, inversion)]


def untimed(lines):
    """Two readers take their own clock pairs, so their times may differ by a rounding."""
    return [(*line[1:5], re.sub(r"\d+\.\d\d\b", "DELAY", line[5])) for line in lines]


lines, live = of_the_scenes(saved), of_the_scenes(Path("live").read_text())
equal(untimed(live), untimed(lines), "the live output")
assert all(abs(a[0] - b[0]) < 1_000_000 for a, b in zip(live, lines))


def details(kind, pid):
    return [line[5] for line in lines if line[1] == kind and line[4] == pid]


asked = [text.split() for text in details("send", client) if f"({server})" in text]
heard = [text.split() for text in details("recv", server)]
equal([words[3:5] for words in heard], [words[3:5] for words in asked], "ids and vouchers")
equal([words[4] for words in heard], ["-", voucher, voucher, "-"])
equal([words[6:] for words in heard], [[], [], ["VOUCHER-REFUSED"], ["MSGH_BITS_RAISED_IMPORTANCE"]])
assert all(words[1:3] == ["client", f"({client})"] and float(words[5]) > 0 for words in heard), heard
equal([line[3] for line in lines if line[1] == "adopt" and line[4] == server], [voucher, "0"])
assert '"order \\"42\\"\\x1b[31m"' in details("adopt", client)
equal(details("DarwinBG", server), [f"server ({server}) enters the background"])
equal(details("impdelv", server), [f"linked to client ({client})'s live importance chain"])
equal(details("importance", server), [f"server ({server})'s importance count is {count}" for count in (1, 0)])
equal(details("exit", server), ["status 3"])
equal([text.split()[-1] for text in details("fork", client)], [f"({server})"])

low, high = (f"spy-scene ({inversion}) thread {truth[name]}" for name in ("low", "high"))
equal([line[1:3] + line[5:] for line in lines if line[4] == inversion and "inherited" in line[5] and low in line[5]][:2],
      [("BOOST", truth["high"], f"{low}: real-time 10 -> real-time 30, inherited from {high}"),
       ("unboost", truth["low"], f"{low}: real-time 30 -> real-time 10, no longer inherited (UNBOOST)")])
equal(len(details("thread-create", inversion)), 3)
equal(len(details("thread-exit", inversion)), 3)
