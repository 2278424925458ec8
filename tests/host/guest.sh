#!/bin/bash
# SPDX-License-Identifier: MIT
# etap guest runs another project's program from its folder, built with the checkout's etap.pc.
export PKG_CONFIG_PATH=$BUILD/lib/pkgconfig
exits 2 etap guest --memory plenty -- true
has stderr 'memory'
exits 2 etap guest --icount --kvm -- true

if [ "$(scale 0 1 0)" = 1 ]; then
	exec "$ROOT/tests/install/gate" "$ROOT/docs/examples/ci" 10
fi
cp "$ROOT"/docs/examples/ci/* .
make -s app
# shellcheck disable=SC2016
exits 3 etap guest --icount --env 'WORD=a b' -- sh -c 'etap record -q -- ./app; echo "$WORD"; exit 3'
equal "$(cat stdout)" 'a b' 'the output'
etap stat trace.etap --fail 'user.request:count<200' --fail 'user.request:count>200' >table
