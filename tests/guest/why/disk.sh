#!/bin/bash
# SPDX-License-Identifier: MIT
# Requests that wait for a slow disk, by reading it and by faulting its pages in.
# tags: nodebug noarm64
# vm: --disk 256M,iops=50
etap record -q -o "$OUT/disk.etap" -- why-plant disk fault
