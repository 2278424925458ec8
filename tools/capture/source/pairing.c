// SPDX-License-Identifier: MIT
/* Asks the module how the pairing of messages fares, and says what it had to leave out. */
#include "capture/source/pairing.h"

#include <stdio.h>
#include <sys/ioctl.h>

#include "util/cli.h"
#include "util/out.h"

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

void pairing_warn(const struct etap_control *control, const struct etap_ioc_ipc_info *before)
{
	const struct etap_ioc_ipc_info now = pairing_info(control);
	char parts[PAIRING_PARTS_SIZE];

	if (!now.memory)
		return;
	if (now.unavailable)
		cli_warn("this kernel gives no messages for: %s",
			 pairing_parts(parts, now.unavailable));
	if (now.untracked > before->untracked)
		cli_warn(
			"%s sends and reads are unpaired or missing, as their channels found no room; "
			"the module's max_channels is %s",
			COUNT(now.untracked - before->untracked), COUNT(now.max_channels));
	if (now.forgotten > before->forgotten)
		cli_warn("too many messages lay unread: the senders of %s are unknown",
			 COUNT(now.forgotten - before->forgotten));
}
