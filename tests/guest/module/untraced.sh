#!/bin/bash
# SPDX-License-Identifier: MIT
# While nothing is traced, the names of vouchers do not pile up in the kernel.
# tags: nomodule nodebug noarm64
load-etap retired_names=1000
unreclaimable_kb() {
	awk '/^(SUnreclaim|VmallocUsed):/ { sum += $2 } END { print sum }' /proc/meminfo
}
as-user voucher-flood 2000
before=$(unreclaimable_kb)
as-user voucher-flood 40000
between "-$before" $(($(unreclaimable_kb) - before)) 4000 'KiB taken for names that would fill 10 MB'
