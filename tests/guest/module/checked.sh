#!/bin/bash
# SPDX-License-Identifier: MIT
# Every hook finds its functions on this kernel, with the prototypes that it relies on, and passes its test.
# tags: core nodebug nomodule also6.1
load-etap check_prototypes=1
exits 0 etap doctor --attach
cat stdout
has stdout '^events +ok +all [0-9]+ kernel events attach'
has stdout '^pairing +ok .*pipes.*unix'
has stdout '^hooks +ok'
has stdout '^causes +ok'
