/* SPDX-License-Identifier: MIT */
/* Finds the files that are installed with the tools. */
#ifndef ETAP_UTIL_INSTALLED_H
#define ETAP_UTIL_INSTALLED_H

/* The path of @name in the tools' private folder, to be freed; or NULL, after a message. */
char *installed_file(const char *name, const char *what_to_install);

#endif
