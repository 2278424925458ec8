# SPDX-License-Identifier: MIT
"""The stacks of Debian's stripped Python and of its JVM are what those print themselves."""
from runtimes import DEBIAN_JDK, check_java, check_moved_code, check_python

check_python("/usr/bin/python3")
check_java(DEBIAN_JDK)
check_moved_code(DEBIAN_JDK)
