#!/bin/bash
# SPDX-License-Identifier: MIT
# Arguments are read where the compiler put them, in its copies of a function too, or are left out.
# tags: nodebug noarm64
probes=(--usdt rewritten-gcc:memory --usdt rewritten-gcc:partly)
for compiler in clang gcc; do
	for name in order init scale widen; do
		probes+=(--uprobe "rewritten-$compiler:$name->none")
	done
done
nm "$(command -v rewritten-gcc)" >symbols
has symbols 'scale\.constprop'
exits 0 etap record -o "$OUT/arguments.etap" -e task "${probes[@]}" -- sh -c 'rewritten-clang && rewritten-gcc'
has stderr 'argument unused of order is left out'
has stderr 'argument 1 of shop:partly is left out'
