#!/bin/bash
# SPDX-License-Identifier: MIT
# Records survive death, fork, exec, signals, closed descriptors and plug-ins, under the right ids.
# tags: core alsodebug
ulimit -c 0
cat >all <<END
for scenario in deaths forks renames nested descriptors; do "$BUILD/tests/guest/probe_lives" \$scenario; done
probe_lives plugins $BUILD/tests/guest/plugin_{apple,melon}.so
END
etap record -o "$OUT/lives.etap" -e user -- bash -e all | cat >"$OUT/truth"
equal "${PIPESTATUS[0]}" 0 "the scenarios' status"
