# SPDX-License-Identifier: MIT
from _counts import SOCKETS, check

check(SOCKETS | {"c-voucher vouchers": 50})
