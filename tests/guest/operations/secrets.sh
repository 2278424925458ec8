#!/bin/bash
# SPDX-License-Identifier: MIT
# Every protocol's requests have their operation and status, and no file or output has one of their values.
# tags: nodebug noarm64
# shellcheck source=tests/guest/operations/_lib.sh
. "$ROOT/tests/guest/operations/_lib.sh"

replayed all '' {tcp4,far-client,far-server}:'*' udp4:dns-dig
