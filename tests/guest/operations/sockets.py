# SPDX-License-Identifier: MIT
from _replayed import check

check("sockets")
