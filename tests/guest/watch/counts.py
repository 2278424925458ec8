# SPDX-License-Identifier: MIT
from _counts import SOCKETS, check

check(SOCKETS | {"s-tcp tcp :7000": 100, "c-voucher vouchers": 50})
