#!/bin/bash
# SPDX-License-Identifier: MIT
# Each kind of socket gives operations, also where one end is on another machine.
# tags: core also6.1 nodebug noarm64 bpftoo
# shellcheck source=tests/guest/operations/_lib.sh
. "$ROOT/tests/guest/operations/_lib.sh"

replayed sockets '' {tcp4,tcp6,unix,far-client,far-server}:http1-curl {udp4,udp6}:dns-dig
