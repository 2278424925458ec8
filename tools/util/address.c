// SPDX-License-Identifier: MIT
/* Internet addresses as text. */
#include "util/address.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

const char *address_text(char text[ADDRESS_TEXT_SIZE], const uint8_t address[16], uint16_t port)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };
	const bool four = !memcmp(address, mapped, sizeof(mapped));
	char host[INET6_ADDRSTRLEN];

	inet_ntop(four ? AF_INET : AF_INET6, address + (four ? sizeof(mapped) : 0), host,
		  sizeof(host));
	if (port)
		snprintf(text, ADDRESS_TEXT_SIZE, four ? "%s:%u" : "[%s]:%u", host, port);
	else
		snprintf(text, ADDRESS_TEXT_SIZE, "%s", host);
	return text;
}
