// SPDX-License-Identifier: MIT
/* Reads the module's parameter "off", and puts a watcher's errors into words. */
#include "watch/switch.h"

#include <errno.h>
#include <stdio.h>

#include <etap/control.h>
#include <etap/watch.h>

#include "capture/doctor/diagnose.h"
#include "capture/source/producer.h"

enum module_switch module_switch_state(void)
{
	char line[8];

	if (!read_setting(MODULE_SWITCH, line, sizeof(line)))
		return MODULE_ABSENT;
	return line[0] == 'Y' ? MODULE_OFF : MODULE_ON;
}

int module_check(void)
{
	struct etap_control *control;
	const int error = etap_control_open(&control);

	if (error)
		return error;
	etap_control_close(control);
	return module_switch_state() == MODULE_OFF ? -ESHUTDOWN : 0;
}

void watch_explain_error(char *text, size_t size, int error)
{
	struct diagnosis diagnosis;

	if (error != -ESHUTDOWN && producer_describe_bpf(text, size, error))
		return;
	if (error == -EBUSY) {
		snprintf(text, size, "%d programs watch requests already; end one of them",
			 ETAP_MAX_WATCHERS);
		return;
	}
	diagnose_module(&diagnosis, ETAP_CONTROL_DEVICE, error);
	snprintf(text, size, "%s; %s", diagnosis.cause, diagnosis.remedy);
}
