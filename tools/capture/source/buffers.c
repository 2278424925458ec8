// SPDX-License-Identifier: MIT
/* Gives the kernel's buffers the size of --buffer-size for the length of a capture. */
#include "capture/source/buffers.h"

#include <errno.h>

#include <etap/control.h>

#include "util/cli.h"

/* Sets the size, and gives in @size the one before. With @expected, only if that is the size now. */
static int swap_buffer_size(struct etap_control *control, uint64_t *size, uint64_t *expected)
{
	struct etap_ioc_info info = { .size = sizeof(info) };
	int error = etap_control_info(control, &info);
	uint64_t wanted = *size;

	*size = info.mb_size;
	if (error || wanted == info.mb_size || (*expected && *expected != info.mb_size))
		return error;
	error = etap_control_resize(control, wanted, 0) ?: etap_control_info(control, &info);
	*expected = info.mb_size;
	return error;
}

int buffers_resize(struct source *source)
{
	struct etap_control *control = trace_control(source->trace);

	if (!control || !source->buffer_size)
		return 0;
	source->size_before = source->buffer_size;
	errno = -swap_buffer_size(control, &source->size_before, &source->size_set);
	return errno ? cli_error(
			       "cannot resize the buffers for --buffer-size: %m; try a smaller size") :
		       0;
}

void buffers_restore(struct source *source)
{
	if (source->size_set)
		swap_buffer_size(trace_control(source->trace), &source->size_before,
				 &source->size_set);
}
