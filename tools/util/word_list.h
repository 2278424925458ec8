/* SPDX-License-Identifier: MIT */
/* The values of an option that may be repeated. */
#ifndef ETAP_UTIL_WORD_LIST_H
#define ETAP_UTIL_WORD_LIST_H

struct words {
	char **list;
	unsigned int count;
};

#endif
