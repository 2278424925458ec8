/* SPDX-License-Identifier: MIT */
/*
 * Who may read what a command writes, and what it may not write over. Output shows what the machine
 * did, so it is its user's alone, unless all that it was made from was open to everybody.
 */
#ifndef ETAP_UTIL_PRIVACY_H
#define ETAP_UTIL_PRIVACY_H

#include <stdbool.h>
#include <sys/stat.h>

/* Call it for each file that is read: "-" is standard input, and NULL the running machine. */
void privacy_note_input(const char *path);
bool privacy_is_input(const struct stat *file);
/* @mode without the rights that the inputs withhold. */
mode_t privacy_limit(mode_t mode);
/* Under sudo, gives a file that this process made to the user who asked for it. As fchownat(). */
void privacy_give_to_invoker(int folder, const char *name);

#endif
