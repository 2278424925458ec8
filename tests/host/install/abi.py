# SPDX-License-Identifier: MIT
"""The uapi and libetap only grow, and the uapi is laid out alike in 32 and 64 bits."""
import shutil
import sys
from pathlib import Path

from etaptest import BUILD, ROOT, equal

sys.path.append(str(ROOT / "tests/abi"))
import facts  # noqa: E402

LIBRARY = BUILD / "lib/libetap.so.1"
present = facts.facts(LIBRARY)

uapi = facts.Headers([ROOT / "uapi"])
equal(sorted(set(uapi.facts("-m32", "-idirafter/usr/include/x86_64-linux-gnu")) ^ set(uapi.facts("-m64"))), [], "what differs in 32 bits")


def after(*edits):
    """What the check says of a copy of the headers with these edits."""
    folders = [shutil.copytree(ROOT / name, Path(name).resolve(), dirs_exist_ok=True)
               for name in ("uapi", "lib/etap/include")]
    for header, old, new in edits:
        text = Path(header).read_text()
        assert old in text, old
        Path(header).write_text(text.replace(old, new, 1))
    return "\n".join(facts.broken(present, facts.facts(LIBRARY, folders)))


equal(after(("uapi/etap/ioctl.h", "__u64 payload;", "__u64 payload, added;"),
            ("uapi/etap/ioctl.h", "__u32 reserved;", "__u32 taken;")), "", "the complaint about growth")
complaints = after(("uapi/etap/ioctl.h", "__u32 event;", "__u64 event;"),
                   ("uapi/etap/ioctl.h", "ETAP_IOC(0x01)", "ETAP_IOC(0x3f)"),
                   ("uapi/etap/tables.h", "__u16 id;", "__u16 id, added;"),
                   ("lib/etap/include/mach/etap.h", "etap_trace_thread(pid_t", "etap_trace_thread(long"))
for name in ("etap_ioc_probe.payload was", "ETAP_IOC_PROBE was", "sizeof(etap_event_entry) was", "etap_trace_thread was"):
    assert name in complaints, f"a change went unseen: {name}"
assert list(facts.broken(present, [fact for fact in present if "etap_probe@" not in fact])), "a lost symbol went unseen"

broken = list(facts.broken((ROOT / "tests/abi/baseline.txt").read_text().splitlines(), present))
assert not broken, "released interfaces changed:\n" + "\n".join(broken)
