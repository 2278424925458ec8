#!/bin/bash
# SPDX-License-Identifier: MIT
# With a filter of threads each end is read by itself; --no-operations reads none; a flood is counted as lost.
# tags: full nodebug noarm64
# shellcheck source=tests/guest/operations/_lib.sh
. "$ROOT/tests/guest/operations/_lib.sh"

replayed apart --only-command {tcp4,unix}:'*' udp6:dns-dig
# What other processes ask for meanwhile is not in a recording that leaves them out.
mkfifo go
etap record -q -o "$OUT/other.etap" --only-command -- sh -c ': >started; read -r _ <go' &
wait_for test -e started
operation-replay "tcp4:$CAPTURES/http1-curl.calls"
echo >go
wait $!
replayed none '--no-operations --payload 256' tcp4:redis-cli
exits 2 etap record --tls --no-operations -- true
exits 1 as-user -u watcher etap record --tls -o /dev/null -- true
has stderr 'tls needs root'

# The recorder is stopped while 12 MiB pass through a ring of 4.
recorder=$(etap record --background -q -o "$OUT/flood.etap")
kill -STOP "$recorder"
taskset -c 0 python3 -c '
import socket
listener = socket.create_server(("127.0.0.1", 0))
client, server = socket.create_connection(listener.getsockname()), listener.accept()[0]
for _ in range(3000):
    client.sendall(bytes(4000))
    server.recv(4000, socket.MSG_WAITALL)'
kill -CONT "$recorder"
operation-replay "tcp4:$CAPTURES/redis-cli.calls"
echo "tcp4:$CAPTURES/redis-cli.calls" >"$OUT/flood.arguments"
kill "$recorder"
wait_for bash -c "! grep -qs 'State:.[RSD]' /proc/$recorder/status"
