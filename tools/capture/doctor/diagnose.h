/* SPDX-License-Identifier: MIT */
/* Works out why the module cannot be used, and what to do about it. */
#ifndef ETAP_CAPTURE_DOCTOR_DIAGNOSE_H
#define ETAP_CAPTURE_DOCTOR_DIAGNOSE_H

#include <stdbool.h>
#include <stddef.h>

struct diagnosis {
	char cause[512];
	char remedy[512];
};

/* @error, of either sign, is what opening @device gave. */
void diagnose_module(struct diagnosis *diagnosis, const char *device, int error);

/* Reads the first line of a small file such as those of /proc, without its newline. */
bool read_setting(const char *path, char *line, size_t size);

#endif
