#!/bin/bash
# SPDX-License-Identifier: MIT
# etapdump, etap info and etap list on a stored recording: filters as people type them, and bad files.
cp "$ROOT/tests/fixtures/format-1.etap" good.etap
etapdump -q good.etap >all

grep -E ' (user\.tick|task\.[a-z]+) ' all >wanted
for patterns in user.tick,task 'USER.TICK, Task.*' $'user:tick\r\ntask\r\n' 'user/t?ck,task,'; do
	etapdump -q -e "$patterns" - <good.etap | cmp - wanted
done
exits 0 etapdump -e user.tock good.etap
has stderr "did you mean 'user.tick'"

# The shell, 204, started redis-cli and the ticks; the server is no child of it.
etapdump -q -e ipc,user -p 204 good.etap >stdout
equal "$(awk '{ print $5 }' stdout | sort -u | xargs)" "redis-cli sh ticks"

awk '$1 >= 37.74 && $1 <= 37.8' all >wanted
test -s wanted
etapdump -q --from 37.74 --to 37.8 good.etap | cut -c1-70 | cmp - <(cut -c1-70 wanted)
etapdump -q --from +2.5s --to '+2560 ms' good.etap | cut -c1-70 | cmp - <(cut -c1-70 wanted)
exits 0 etapdump --to 1 good.etap
has stderr 'outside the time asked for'
exits 2 etapdump --from 38 --to 37 good.etap
exits 2 etapdump --from soon good.etap
exits 2 etapdump -p redis good.etap
exits 2 etapdump -f good.etap

etap info good.etap >stdout
has stdout '^ +2  user\.tick$'
etap list -i good.etap user.tick >stdout
has stdout '^user\.tick +on +before name$'

head -c -1 good.etap >cut.etap
exits 0 etapdump cut.etap
cmp stdout all
has stderr 'cut short: it is whole up to byte'
{
	head -c 16 good.etap
	head -c 100000 /dev/zero | tr '\0' '\347'
	tail -c +17 good.etap
} >padded.etap
exits 0 etapdump padded.etap
cmp stdout all
has stderr 'damaged: 100,000 bytes in 1 place'
exits 1 etapdump all
has stderr 'not an ETAP recording'
exits 1 etapdump /dev/null
has stderr empty
exits 1 bash -c 'etapdump good.etap >/dev/full'
has stderr 'No space left'
