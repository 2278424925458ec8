# SPDX-License-Identifier: MIT
"""Every call to an allocator that the disassembler finds in etap.ko was made to fail."""
import re

from etaptest import BUILD, KERNEL, OUT, equal, run

allocators = (OUT / "allocators").read_text().split()
calls = set()
for line in run("objdump", "-dr", BUILD / "guest" / KERNEL / "etap.ko").stdout.splitlines():
    if match := re.fullmatch(r"([0-9a-f]+) <(.*)>:", line):
        start, function = int(match[1], 16), match[2]
    elif (match := re.search(r"([0-9a-f]+): R_X86_64_PLT32\s+(\w+)", line)) and match[2] in allocators:
        # The kernel names the return address, which follows the call's four-byte operand.
        calls.add(f"{function}+{int(match[1], 16) + 4 - start:#x}")

failed = {site.split("/")[0] for site in (OUT / "failed").read_text().split()}
assert len(calls) > 30, calls
equal(sorted(calls - failed), [], "the calls that never failed")
print(f"{len(failed)} of {len(calls)} calls failed")
