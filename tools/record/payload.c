// SPDX-License-Identifier: MIT
/* Asks the module to keep the first bytes of each message. */
#include "record/payload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/pairing.h"

/* Holds the wish from before any event is on until the capture's own descriptor takes it over. */
static int early = -1;

static uint32_t bytes_of(const char *value)
{
	return (uint32_t)cli_size("--payload", value, 0, ETAP_MAX_MESSAGE_PAYLOAD);
}

int payload_prepare(struct source *source, const char *value)
{
	struct etap_ioc_ipc_payload call = { .size = sizeof(call), .bytes = bytes_of(value) };

	if (!call.bytes)
		return 0;
	if (source->live & TRACE_LIVE_SNAPSHOT)
		cli_usage("--payload cannot add to what --snapshot finds in the buffers");
	/* What fails here fails again in payload_start(), which says why. */
	if (early < 0)
		early = open(ETAP_CONTROL_DEVICE, O_RDWR | O_CLOEXEC);
	if (early >= 0)
		ioctl(early, ETAP_IOC_IPC_PAYLOAD, &call);
	return 0;
}

int payload_start(struct source *source, const char *value)
{
	struct etap_ioc_ipc_payload call = { .size = sizeof(call), .bytes = bytes_of(value) };
	const struct etap_control *control = trace_control(source->trace);

	if (!call.bytes)
		return 0;
	if (!control)
		return cli_error("--payload needs the module");
	if (ioctl(etap_control_fd(control), ETAP_IOC_IPC_PAYLOAD, &call))
		return errno == EPERM ? cli_error("--payload needs CAP_SYS_ADMIN; run as root") :
					cli_error("cannot keep payloads: %m");
	if (early >= 0)
		close(early);
	early = -1;
	if (!pairing_info(control).memory)
		cli_warn("--payload keeps nothing while no message is recorded; add -e ipc");
	return 0;
}
