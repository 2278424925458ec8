#!/bin/bash
# SPDX-License-Identifier: MIT
# Thousands of threads and of event names work. Past a user's quotas, refusals are counted.
fact() { etap info --json | jq ".$1"; }

pid=$(etap record --background -o crowds.etap -e user)
probe_lives threads "$(scale 1000 5000)" | cat >truth
probe_lives names 4000 plenty | cat >>truth
equal "$(fact staging_pages)" 0 "pages left behind"
equal "$(fact refused_definitions)" 0

echo 0 >/sys/module/etap/parameters/user_stages
echo 10000 >/sys/module/etap/parameters/user_definition_bytes
as-user probe_lives names 100 scarce | cat >rationed
cat rationed >>truth
between 30 "$(wc -l <rationed)" 50 "definitions within the quota"
between 50 "$(fact refused_definitions)" 140
between 1 "$(fact refused_staging_pages)" 2
kill "$pid"
wait_for test ! -e "/proc/$pid/fd/0"
cp crowds.etap truth "$OUT"
