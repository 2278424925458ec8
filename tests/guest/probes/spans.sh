#!/bin/bash
# SPDX-License-Identifier: MIT
# Spans with fields and with handles read back as written, from C++, Python and Rust.
# tags: noarm64
export LD_LIBRARY_PATH=$BUILD/lib PYTHONPATH=$ROOT/bindings/python PYTHONDONTWRITEBYTECODE=1

etap record -o "$OUT/all.etap" -- sh -ec "app_spans >'$OUT/truth'; rust_shop; /usr/bin/python3 -S '$ROOT/bindings/python/examples/shop.py'"
etap record -o "$OUT/names.etap" -e user -- app_spans names
