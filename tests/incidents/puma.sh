#!/bin/bash
# SPDX-License-Identifier: MIT
# Puma, in Ruby, has two threads.
# busy: two hogs keep both asleep. body: the victim's page comes in five pieces, with a sleep before each.
# truth: busy 400 puma.*:(queued|timer):hog puma.*:(queued|timer|lock)
# truth: body 600 puma.*:timer -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

cat >config.ru <<-'RUBY'
	run ->(env) {
	  sleep 0.7 if env["PATH_INFO"] == "/sleep"
	  pause = env["PATH_INFO"] == "/pieces" ? 0.15 : 0
	  [200, { "Content-Length" => "5" }, Enumerator.new { |out| 5.times { sleep pause; out << "x" } }]
	}
RUBY
puma -q -t 2:2 -e production -b tcp://127.0.0.1:8080 >puma.log &
await get warm 8080/
get warm 8080/ 8

measure() {
	if [ "$variant" = body ]; then
		get victim 8080/pieces
		return
	fi
	arm hog1 8080/sleep
	arm hog2 8080/sleep
	arm victim 8080/
	fire hog1 hog2
	nap 0.1
	fire victim
	land
}
record_variants
