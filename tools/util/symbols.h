/* SPDX-License-Identifier: MIT */
/* The options that say where every command looks for names, and the hint that leads to them. */
#ifndef ETAP_UTIL_SYMBOLS_H
#define ETAP_UTIL_SYMBOLS_H

/* --debug-dir and --debuginfod. Each ends the program, with a message, if its value is of no use. */
void symbols_add_debug_dir(const char *dir);
void symbols_allow_downloads(const char *urls);

/* How to get names for the bare offsets in the file at @path; to be freed. @build_id may be "". */
char *symbols_hint(const char *path, const char *build_id);
/* Shows a hint, unless it is NULL, on standard error, and frees it. */
void symbols_note_hint(char *hint);

/* For the help of every command that names code. cli_option() handles both by itself. */
#define SYMBOL_OPTIONS TAKES(DEBUG_DIR), TAKES(DEBUGINFOD)

#endif
