#!/bin/bash
# SPDX-License-Identifier: MIT
# Leaks across fork, exec and dlclose, from C++, under jemalloc, in a flood and in real programs.
# tags: nodebug noarm64
progs=$BUILD/tests/guest
jemalloc=$(echo /usr/lib/*/libjemalloc.so.2)
keep() {
	etap record -q -e heap -o "$OUT/$1.etap" "${@:2}"
}

exits 137 keep family -- leaky family
keep plugins -- leaky plugins "$progs/leaky_one.so" "$progs/leaky_two.so"
keep new -- leaky_new
LD_PRELOAD=$jemalloc keep jemalloc -- leaky_new
keep jemalloc-first -- env LD_PRELOAD="$BUILD/lib/libetap-preload.so:$jemalloc" leaky >/dev/null
# Many times what the buffers hold.
scale 20000 500000 >"$OUT/rounds"
keep flood --buffer-size 512K -- leaky flood "$(cat "$OUT/rounds")"

# The host runs the same under valgrind.
seq 500 >"$OUT/numbers"
cd "$OUT" || exit
keep sort -- env -u LANG LC_ALL=C /usr/bin/sort -S 1M --parallel=1 -n numbers >/dev/null
# shellcheck disable=SC2016
keep mawk -- env -u LANG LC_ALL=C /usr/bin/mawk '{ seen[$1] = $1 $1 }' numbers
keep sqlite3 -- /usr/bin/sqlite3 -init /dev/null :memory: 'create table t(a); select 1' >/dev/null 2>&1
