# SPDX-License-Identifier: MIT
# tags: full
# timeout: 900
"""The same for conda-forge's Pythons and JVMs, and for each of the JVM's ways to run code."""
from runtimes import DEBIAN_JDK, check_java, check_moved_code, check_python, check_unknown_python, conda

for version in "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15":
    check_python(conda("python" + version) / "bin/python")
assert "this is an older one" in check_unknown_python(conda("python3.10") / "bin/python")

for option in "-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation", "-XX:+PreserveFramePointer":
    check_java(DEBIAN_JDK, option)
for version in 11, 21, 23, 25:
    check_java(conda(f"jdk{version}"))
check_moved_code(conda("jdk25"))
