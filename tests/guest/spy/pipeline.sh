#!/bin/bash
# SPDX-License-Identifier: MIT
# Lines come through a pipeline while spy still runs, and their own journey is not among them.
mkfifo first second
etap spy --mach-msg user --look-ahead 100ms >first 2>messages &
spy=$!
grep --line-buffered . <first >second &
filter=$!
cat <second >lines &
last=$!
wait_for grep -qs DeliveryTime lines
spy-scene inversion >/dev/null
wait_for grep -q 'BOOST.*inherited from' lines
# By now earlier lines have passed through both pipes, and would be on their way back.
echo marker | tr m M >/dev/null
wait_for grep -q 'recv .* tr (' lines
kill -TERM $spy
wait $spy $filter $last
lacks lines "\(($spy|$filter|$last)\)  ;;  ->|<- .*\(($spy|$filter|$last)\)|recv .*\(($filter|$last)\)"

exits 0 etap spy -- sh -c 'echo plain | cat'
has stderr 'hidden; --mach-msg user shows them'
lacks stdout ' (send|recv) '
