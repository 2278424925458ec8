// SPDX-License-Identifier: MIT
/* Fuzzes the parser of MySQL's protocol. */
#include "fuzz/conversation.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_conversation(&mysql_protocol, data, size);
}
