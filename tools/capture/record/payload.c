// SPDX-License-Identifier: MIT
/* Asks the module to keep the first bytes of each message. */
#include "capture/record/payload.h"

#include <errno.h>
#include <etap/control.h>
#include <etap/position.h>
#include <sys/ioctl.h>

#include "util/cli.h"

/* Keeps the subscription from before any event is on until the capture's own descriptor takes it over. */
static struct etap_control *early;

static uint32_t bytes_of(const char *value)
{
	return (uint32_t)cli_size("--payload", value, 0, ETAP_MAX_MESSAGE_PAYLOAD);
}

static int ask(const struct etap_control *control, uint32_t bytes)
{
	struct etap_ioc_ipc_payload call = { .size = sizeof(call), .bytes = bytes };

	return ioctl(etap_control_fd(control), ETAP_IOC_IPC_PAYLOAD, &call);
}

int payload_prepare(struct source *source, const char *value)
{
	const uint32_t bytes = bytes_of(value);

	if (!bytes)
		return 0;
	if (source->live & TRACE_LIVE_SNAPSHOT)
		cli_usage("--payload cannot add to what --snapshot finds in the buffers");
	source->needs_module = "--payload";
	/* What fails here fails again in payload_start(), which says why. */
	if (early || !etap_control_open(&early))
		ask(early, bytes);
	return 0;
}

static bool records_messages(const struct trace *trace)
{
	static const uint16_t ids[] = { ETAP_EV_POSITION_SEND, ETAP_EV_POSITION_READ,
					ETAP_EV_IPC_SEND, ETAP_EV_IPC_RECV };

	for (size_t i = 0; i < sizeof(ids) / sizeof(*ids); i++) {
		const struct trace_event *event = trace_event(trace, ids[i]);

		if (event && event->on)
			return true;
	}
	return false;
}

int payload_start(struct source *source, const char *value)
{
	const uint32_t bytes = bytes_of(value);
	const struct etap_control *control = trace_control(source->trace);

	if (!bytes)
		return 0;
	if (!control)
		return cli_error("--payload needs the module");
	if (ask(control, bytes))
		return errno == EPERM ? cli_error("--payload needs CAP_SYS_ADMIN; run as root") :
					cli_error("cannot keep payloads: %m");
	etap_control_close(early);
	early = NULL;
	if (!records_messages(source->trace))
		cli_warn("--payload keeps nothing while no message is recorded; add -e ipc");
	return 0;
}
