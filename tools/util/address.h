/* SPDX-License-Identifier: MIT */
/* Internet addresses as text. */
#ifndef ETAP_UTIL_ADDRESS_H
#define ETAP_UTIL_ADDRESS_H

#include <netinet/in.h>
#include <stdint.h>

#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535") - 1)

/*
 * Writes 192.0.2.9:80 or [2001:db8::9]:80, or with @port 0 the address alone, without brackets.
 * An IPv4 @address is given as ::ffff:a.b.c.d. Returns @text.
 */
const char *address_text(char text[ADDRESS_TEXT_SIZE], const uint8_t address[16], uint16_t port);

#endif
