#!/bin/bash
# SPDX-License-Identifier: MIT
# Gunicorn serves with three threads, and the client hog comes first.
# interpreter: the hog keeps the interpreter's lock, in a call to C. mutex: it computes under a threading.Lock.
# truth: interpreter 200 gunicorn:lock:hog gunicorn:(cpu|queued|lock)
# truth: mutex 300 gunicorn:lock:hog gunicorn:(cpu|queued|lock)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn --threads 3

measure() {
	if [ "$variant" = interpreter ]; then
		behind_hog 8000/native/6000000 8000/
	else
		behind_hog 8000/exclusive/700 8000/exclusive/0
	fi
}
record_variants
