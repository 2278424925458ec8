#!/bin/bash
# SPDX-License-Identifier: MIT
# Instructions of spans with fields and handles, of names made at run time, and of Python's probes.
# tags: icount
python_costs() {
	LD_LIBRARY_PATH=$1 PYTHONPATH=$ROOT/bindings/python /usr/bin/python3 -SB - <<-'END'
		import time, etap
		def event(i): etap.event("bench_python", id=i)
		def empty(i): pass
		def cost(call):
		    call(0)
		    start = time.monotonic_ns()
		    for i in range(2000): call(i)
		    return (time.monotonic_ns() - start) // 2000
		print(cost(event) - cost(empty))
	END
}

measure() {
	row "span with a field, $1" instructions "$(span_cost field 20000)"
	row "span with a handle and a field, $1" instructions "$(span_cost handle 20000)"
	row "event named at run time, $1" instructions "$(span_cost named 20000)"
	row "Python event with a field, $1" instructions "$(python_costs "$BUILD/lib")"
}

row "Python event with a field, no library" instructions "$(python_costs /nonexistent)"
measure off
etap enable -q user
measure on
