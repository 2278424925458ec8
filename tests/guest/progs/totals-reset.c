// SPDX-License-Identifier: MIT
/* Calls ETAP_RESET with the given width, and checks the width that etap_get_info() then gives. */
#include <fcntl.h>
#include <stdlib.h>

#include <mach/etap.h>

int main(int argc, char **argv)
{
	const int wanted = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	int events, subsystems, width, size, entries, cpus;
	vm_offset_t event_offset, subsystem_offset;

	if (etap_trace_event(ETAP_RESET, 0, false, wanted, NULL) ||
	    etap_get_info(open("/dev/etap-ctl", O_RDONLY), &events, &subsystems, &event_offset,
			  &subsystem_offset, &width, &size, &entries, &cpus))
		return 1;
	return wanted && width != wanted ? 2 : 0;
}
