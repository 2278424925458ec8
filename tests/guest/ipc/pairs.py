# SPDX-License-Identifier: MIT
"""Each writer gave its message's number as a voucher."""
from _messages import records
from _pairs import check_all

check_all(records)
