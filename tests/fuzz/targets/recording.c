// SPDX-License-Identifier: MIT
/* Fuzzes the bytes of a recording. A reserved byte of its header picks the command. */
#include "fuzz/commands.h"
#include "fuzz/target.h"
#include "trace/file/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t at = offsetof(struct file_header, reserved);
	const unsigned int command = size > at ? data[at] : 0;

	return target_verdict(command_line(command), run_command(command, data, size));
}
