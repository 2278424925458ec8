#!/bin/bash
# SPDX-License-Identifier: MIT
# The test "rules" holds for messages that are made of positions.
# tags: alsonewest
# shellcheck source=tests/guest/ipc/_positions.sh
. "$ROOT/tests/guest/ipc/_positions.sh" rules
