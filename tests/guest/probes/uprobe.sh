#!/bin/bash
# SPDX-License-Identifier: MIT
# Calls, returns, arguments and a USDT probe come in the same stream as the kernel's events.
# tags: noarm64
etap record -o "$OUT/calls.etap" -e task --uprobe probed:order --uprobe probed:many --uprobe probed:depth \
	--uprobe 'probed:motto()->str' --usdt probed:shop:order-placed \
	--usdt 'probed:order__placed(str sku, _, u8 shelf)' --uprobe probed32:order --uprobe probed32:depth \
	-- sh -c 'probed; probed32'
