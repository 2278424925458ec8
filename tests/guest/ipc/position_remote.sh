#!/bin/bash
# SPDX-License-Identifier: MIT
# The test "remote" holds for messages that are made of positions.
# shellcheck source=tests/guest/ipc/_positions.sh
. "$ROOT/tests/guest/ipc/_positions.sh" remote
