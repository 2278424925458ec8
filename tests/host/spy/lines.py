# SPDX-License-Identifier: MIT
"""etap spy's columns, flags and filters, on a recording whose every record is known."""
import struct
from pathlib import Path

from etaptest import equal, rows, run
from synthetic import (ACCEPTED, CONNECTED, GUESS, HOSTILE, IMPORTANCE, KERNEL, ONEWAY, PIPE, REFUSED, REMOTE, SHOWN,
                       START, TCP, Recording)

VOUCHER = 0x5EBD6CB68FF6401F
NOWHERE = (0, 0, 0, 0)
made = Recording()
made.thread(10, "client")
made.thread(20, "server")
made.thread(21, "worker", pid=20)
made.thread(2, "kthreadd", flags=1)
made.thread(3, "kworker", flags=1)
made.thread(30, HOSTILE, parent=10)
made.channel(1, PIPE, (10, 0, 0, NOWHERE), (20, 0, 0, NOWHERE))
made.channel(2, TCP, (10, CONNECTED, 40000, (192, 0, 2, 1)), (0, REMOTE | ACCEPTED, 443, (192, 0, 2, 7)))
made.send(0, 10, 1, channel=1, flags=ONEWAY)
made.recv(44_460, 21, 1, channel=1, flags=ONEWAY)
made.adopt(100_000, 10, VOUCHER)
made.send(110_000, 10, 2, voucher=VOUCHER, flags=GUESS)
made.recv(120_000, 21, 2, voucher=VOUCHER, flags=GUESS | REFUSED)
made.send(130_000, 10, 3)  # carries none, but its sender holds one
made.recv(140_000, 20, 3)
made.adopt(150_000, 10, 0)
made.send(160_000, 10, 4)
made.recv(170_000, 20, 4, flags=IMPORTANCE)
made.send(180_000, 10, 5, flags=KERNEL)
made.recv(190_000, 20, 5, flags=KERNEL)
made.send(200_000, 10, 6, channel=2)
made.recv(210_000, 10, 0, channel=2, end=0)
made.add(220_000, 2, 16, struct.pack("<IB3x", 3, 0))
made.add(230_000, 10, 16, struct.pack("<IB3x", 30, 0))
made.lost(240_000, 250_000, 1234, cpu=1)
made.recv(260_000, 20, 7, channel=1)
made.send(270_000, 10, 8, channel=1)
made.recv(2_000_270_000, 30, 8, channel=1)
path = made.save("known.etap")


def spy(*options):
    return run("etap", "spy", *options, path).stdout.splitlines()


def ids(*options):
    return [(row["type"], row["id"]) for row in rows("etap", "spy", "--json", *options, path)
            if row["type"] in ("send", "recv")]


lines = spy("--mach-msg", "user")
equal(lines[:3], [
    "        Time(uS)          Type      Thread     ThreadVoucher                   Process  ;;  "
    "Message-From/To                  MsgID        MsgVoucher   DeliveryTime  FLAGS",
    "            0.00          send          10                 -               client (10)  ;;  "
    "-> server (20)                       1                 -              -  ONEWAY",
    "           44.46          recv          21                 -               server (20)  ;;  "
    "<- client (10)                       1                 -          44.46"])
equal([" ".join(line.split()) for line in lines[3:]], [
    "100.00 adopt 10 5EBD6CB68FF6401F client (10) ;;",
    "110.00 send 10 5EBD6CB68FF6401F client (10) ;; -> server (20) 2 5EBD6CB68FF6401F - VOUCHER-GUESSED",
    "120.00 recv 21 - server (20) ;; <- client (10) 2 5EBD6CB68FF6401F 10.00 VOUCHER-REFUSED, VOUCHER-GUESSED",
    "130.00 send 10 5EBD6CB68FF6401F client (10) ;; -> server (20) 3 - -",
    "140.00 recv 20 - server (20) ;; <- client (10) 3 - 10.00",
    "150.00 adopt 10 0 client (10) ;;",
    "160.00 send 10 0 client (10) ;; -> server (20) 4 - - MSGH_BITS_RAISED_IMPORTANCE",
    "170.00 recv 20 - server (20) ;; <- client (10) 4 - 10.00 MSGH_BITS_RAISED_IMPORTANCE",
    "200.00 send 10 0 client (10) ;; -> 192.0.2.7:443 6 - -",
    "210.00 recv 10 0 client (10) ;; <- 192.0.2.7:443 - - -",
    f"230.00 fork 10 0 client (10) ;; created {SHOWN} (30)",
    "240.00 lost - - - ;; 1,234 records lost on CPU 1 over 10.0 us",
    # After the gap, neither this send nor any thread's voucher is known.
    "260.00 recv 20 - server (20) ;; <- ??? 7 - -",
    # The receive comes too late for the send's line, whose guess is marked.
    "270.00 send 10 - client (10) ;; -> server (20)? 8 - -",
    f"2000270.00 recv 30 - {SHOWN} (30) ;; <- client (10) 8 - 2000000.00"])
assert f"-> {SHOWN} (30) " in spy("--mach-msg=USER", "--look-ahead", "3s")[-2]

equal(ids(), [(kind, number) for number in (2, 3, 4) for kind in ("send", "recv")], "the default's messages")
equal(sorted(set(ids("--mach-msg", "all")) - set(ids("--mach-msg", "user"))), [("recv", 5), ("send", 5)])
equal(ids("--mach-msg", "none"), [])
equal(ids("--mach-msg", "user", "--from", "+115us", "--to", "+135us"), [("recv", 2), ("send", 3)])
equal(ids("--mach-msg", "user", "--pid", "30"), [("recv", 8)])
equal([sum(" fork " in line for line in spy("--lifecycle", level)) for level in ("all", "user", "none")], [2, 1, 0])
equal(spy("--raw-timestamps")[1].split()[0], f"{START // 1000 + 100}.00")
equal(spy("--mach-absolute-time")[1].split()[0], "100000")
equal(spy("--event-index")[1].split()[:2], ["2", "100.00"])
assert "[pipe 1, 1 B]" in spy("--verbose", "--mach-msg", "user")[1]
equal(len({tuple(row) for row in rows("etap", "spy", "--json", "--mach-msg", "all", path)}), 1, "shapes of rows")

for option in "-o", "--output", "--ouput":
    equal(spy(option, "saved"), [])
    equal(Path("saved").read_text().splitlines(), spy())
    Path("saved").unlink()
equal(spy(path), [f"==> {path} <==", *spy(), "", f"==> {path} <==", *spy()])
assert "--mach-msg user" in run("etap", "spy", "--to", "+50us", path).stderr
assert "--mach-msg user" not in run("etap", "spy", path).stderr
assert "did you mean voucher" in run("etap", "spy", "--mach-msg", "vouchers", path, status=2).stderr
run("etap", "spy", "-o", path, path, status=2)
assert "adopt" in run("etap", "spy", "missing.etap", path, status=1).stdout
assert run("etap", "spy", "--version").stdout.startswith("etap ")

drawn = run("dot", "-Tsvg", input="\n".join(spy("--summary=dot"))).stdout
assert "&lt;i&gt;" in drawn and "\\x1b[2J\\n\\xff" in drawn and "192.0.2.7:443" in drawn and "1,234 records" in drawn
