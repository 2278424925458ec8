#!/bin/bash
# SPDX-License-Identifier: MIT
# etap locks, etap leaks, --uprobe and --usdt explain bad input before they need the module.
for command in locks leaks; do
	exits 2 etap $command /bin/true
	has stderr 'put -- before it'
	exits 2 etap $command --
	exits 2 etap $command trace.etap -- true
	exits 2 etap $command --top many
	exits 1 etap $command missing.etap
	has stderr missing.etap
done
exits 2 etap leaks --sort peek
has stderr peak

cat >shop.cc <<'SOURCE'
#include <sys/sdt.h>
int price(int n) { STAP_PROBE1(shop, price__asked, n); return n; }
int price(long n) { return n; }
int main() { return price(0); }
SOURCE
c++ -c shop.cc
c++ -o shop shop.o
objcopy --only-keep-debug shop shop.debug

# refused STATUS OPTION SPEC MESSAGE
refused() {
	exits "$1" etap record "$2" "$3" -- touch ran
	has stderr "$4"
}

refused 2 --uprobe shop 'expected BINARY:FUNCTION'
refused 1 --uprobe nowhere:main 'no such program or library'
refused 1 --uprobe shop.cc:main 'no compiled program'
refused 1 --uprobe ./shop:mian 'did you mean main'
refused 1 --uprobe ./shop:price 'several functions price.*_Z5price'
refused 1 --uprobe ./shop:__libc_start_main 'does not define it'
refused 1 --uprobe libc:strlen 'one of several versions'
refused 1 --uprobe shop.o:main 'object file or a kernel module'
refused 1 --usdt shop.o:price__asked 'object file or a kernel module'
refused 1 --uprobe shop.debug:main 'has no code'
refused 2 --uprobe './shop:main(float x)' "'float' is no type"
refused 2 --uprobe './shop:main(int x' 'must end with \)'
refused 2 --uprobe "./shop:main($(printf 'int,%.0s' {1..12})int)" 'at most 12'
refused 1 --usdt ./shop: '^  shop:price__asked'
refused 1 --usdt ./shop:shop:price_asked 'did you mean shop:price__asked'
refused 1 --usdt $' ./shop:price-asked( INT a, Str b )\r' 'has 1 argument, not 2'
refused 1 --usdt /bin/true:a:b 'no USDT probes'
[ ! -e ran ] || fail "the command ran"

# Debug data is also found in a .dwo file.
c++ -g -gsplit-dwarf -o split shop.cc
exits 1 etap record --uprobe ./split:_Z5pricei --uprobe ./split:absent -- true
lacks stderr 'no debug data'
