// SPDX-License-Identifier: MIT
/*
 * One of two plug-ins of the same size, so that they load at the same address.
 * Build: -letap
 */
#include <etap.h>

const char *plugin_probe(void)
{
	ETAP_EVENT("melon", ETAP_U64("n", 1));
	return "user.melon";
}
