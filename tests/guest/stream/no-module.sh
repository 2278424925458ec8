#!/bin/bash
# SPDX-License-Identifier: MIT
# Without the module, each live command names the cause and the remedy, and recordings still read.
# tags: nomodule nodebug
for command in dump info list 'enable user' 'record -- touch ran'; do
	# shellcheck disable=SC2086
	exits 1 etap $command
	has stderr 'module.*; .*(modprobe|insmod|install|make)'
done
test ! -e ran -a ! -e trace.etap
load-etap
etap record -q -e task -- true
rmmod etap
exits 0 etapdump trace.etap
has stdout 'true +task\.exec'
