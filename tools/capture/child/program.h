/* SPDX-License-Identifier: MIT */
/* What can be told of a program from its file. */
#ifndef ETAP_CAPTURE_CHILD_PROGRAM_H
#define ETAP_CAPTURE_CHILD_PROGRAM_H

/* The file that execvp() would run, to be freed; or NULL. */
char *find_program(const char *name);
/* Why the loader would not preload a library into the program at @path, or NULL. */
const char *program_resists_preload(const char *path);

#endif
