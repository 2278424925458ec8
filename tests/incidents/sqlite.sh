#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker finds its SQLite database locked, and sleeps and tries again, while importer is in a
# transaction and waits for the shell that feeds it.
# truth: busy 400 (importer|bash):|gunicorn:lock gunicorn:(?!timer|cpu)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn
get warm 8000/sqlite
alias_of importer sqlite3
session 10 ./importer shop.db

measure() {
	arm victim 8000/sqlite
	echo "BEGIN EXCLUSIVE; SELECT 'in';" >&10
	expect 11 in
	fire victim
	nap 0.7
	echo 'COMMIT;' >&10
	land
}
record_variants
