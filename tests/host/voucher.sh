#!/bin/bash
# SPDX-License-Identifier: MIT
# etap voucher refuses bad input before it needs the module, and never runs the command then.
trace=0af7651916cd43dd8448eb211c80319c
span=b7ad6b7169203331

exits 2 etap voucher
exits 2 etap voucher -- touch ran
has stderr NAME
exits 2 etap voucher name --
has stderr COMMAND
exits 2 etap voucher "$(printf 'x%.0s' {1..88})" -- touch ran
has stderr 'at most 87'
for bad in '' 00 "00-$trace-$span" "00-$trace-$span-0" "00-$trace-$span-01-more" "ff-$trace-$span-01" \
	"00-${trace//?/0}-$span-01" "00-$trace-${span//?/0}-01" "00-${trace%c}g-$span-01" "01-$trace-$span-01x"; do
	exits 2 etap voucher --traceparent "$bad" name -- touch ran
	has stderr 'is no traceparent'
done
[ ! -e ran ] || fail "the command ran"

[ -e /dev/etap ] && status=0 || status=1
for good in "00-$trace-$span-01" "00-${trace^^}-$span-00" "Traceparent: 00-$trace-$span-01"$'\r\n' \
	"01-$trace-$span-01-more"; do
	exits "$status" etap voucher name --traceparent "$good" -- true
	lacks stderr traceparent
done
