#!/bin/bash
# SPDX-License-Identifier: MIT
# Records carry the CPU's own counter, so that the other tests take the fast path.
# tags: core nodebug
etap info >facts
has facts '^clock +counter'
