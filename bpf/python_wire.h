/* SPDX-License-Identifier: MIT */
/* What the BPF programs that take Python frames and their loaders agree on. */
#ifndef ETAP_BPF_PYTHON_WIRE_H
#define ETAP_BPF_PYTHON_WIRE_H

#include "cpython/frames.h"

#define PYTHON_MAX_PROCESSES 8192

#define PYTHON_SAMPLE_MARK 0x50595448U

/* In perf's ring the record starts at @mark, where perf's own 32-bit size leaves off. */
struct python_sample {
	__u32 padding, mark;
	struct cpython_stack stack;
};

/* The loader's pid namespace, as stat() gives it; 0 for the first one. */
struct python_namespace {
	__u64 device, inode;
};

#endif
