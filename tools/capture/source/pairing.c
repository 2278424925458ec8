// SPDX-License-Identifier: MIT
/* Asks the module how the pairing of messages fares, and says what it had to leave out. */
#include "capture/source/pairing.h"

#include <stdio.h>
#include <sys/ioctl.h>

#include "util/cli.h"

struct etap_ioc_ipc_info pairing_info(const struct etap_control *control)
{
	struct etap_ioc_ipc_info info = { .size = sizeof(info) };

	if (control)
		ioctl(etap_control_fd(control), ETAP_IOC_IPC_INFO, &info);
	return info;
}

const char *pairing_parts(char text[PAIRING_PARTS_SIZE], uint32_t parts)
{
	static const char *const names[ETAP_IPC_PARTS] = { "pipes", "unix",   "tcp",
							   "udp",   "queues", "signals" };
	size_t used = 0;

	text[0] = '\0';
	for (unsigned int part = 0; part < ETAP_IPC_PARTS; part++)
		if (parts >> part & 1)
			used += (size_t)snprintf(text + used, PAIRING_PARTS_SIZE - used, "%s%s",
						 used ? "," : "", names[part]);
	return text;
}

void pairing_warn(const struct etap_control *control)
{
	const struct etap_ioc_ipc_info info = pairing_info(control);
	char parts[PAIRING_PARTS_SIZE];

	if (info.memory && info.unavailable)
		cli_warn("this kernel gives no messages for: %s",
			 pairing_parts(parts, info.unavailable));
}
