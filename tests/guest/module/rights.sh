#!/bin/bash
# SPDX-License-Identifier: MIT
# A user without rights can probe, but cannot read, enable or forge. Bad arguments get an errno.
# tags: core
exits 1 as-user etapdump
has stderr 'permission denied'
exits 1 as-user etap enable user
as-user -u watcher etap enable user
as-user bad_calls user
bad_calls control
as-user bad_calls scribble >"$OUT/truth"
etapdump --json >"$OUT/dump"
etap info --json >"$OUT/info"
