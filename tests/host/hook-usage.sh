#!/bin/bash
# SPDX-License-Identifier: MIT
# What etap hook and etap stat refuse before they need the module.
compile() {
	printf '#include <etap/bpf.h>\n%s\n' "$2" | clang -O2 -g -target bpf -I"$ROOT/uapi" \
		-I"$ROOT/lib/etap/include" -I"/usr/include/$(gcc -dumpmachine)" -c -x c - -o "$1"
}

compile misspelt.o 'SEC("raw_tp.w/etap_maloc") int program(void *context) { return 0; }'
exits 1 etap hook misspelt.o
has stderr "no hook 'maloc'; did you mean malloc"
compile idle.o 'int variable;'
exits 1 etap hook idle.o
has stderr 'holds no program'
exits 1 compile mistyped.o 'ETAP_HOOK(free) { return ctx->function; }'
has stderr "no member named 'function'"
head -c 300 misspelt.o >cut.o
for file in cut.o "$ROOT/docs/examples/bpf/slabs.bpf.c" "$BUILD/bin/etap" /dev/null; do
	exits 1 etap hook "$file"
	has stderr 'not a usable BPF object'
done
exits 1 etap hook missing.o
has stderr 'missing.o: No such file'
exits 2 etap hook
exits 2 etap hook misspelt.o --

exits 2 etap stat one.etap two.etap
exits 2 etap stat --totals -- true
exits 2 etap stat --only-command
exits 2 etap stat -I 0
exits 2 etap stat --width 0
exits 1 etap stat misspelt.o
