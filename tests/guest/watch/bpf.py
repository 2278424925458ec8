# SPDX-License-Identifier: MIT
from _counts import SOCKETS, check

check(SOCKETS)
