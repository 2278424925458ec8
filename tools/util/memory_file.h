/* SPDX-License-Identifier: MIT */
/* Files in memory, by which processes hand each other texts of any length. */
#ifndef ETAP_UTIL_MEMORY_FILE_H
#define ETAP_UTIL_MEMORY_FILE_H

#include <stddef.h>

/* A descriptor, or -1 with errno. */
int memory_file_of(const void *bytes, size_t size);
/* All of a file, whatever its offset, and then a zero; to be freed. NULL with errno on failure. */
char *memory_file_read(int fd, size_t *size);
/* Appends all of a file to @to. Returns 0 or a negative errno. */
int memory_file_copy(int fd, int to);

#endif
