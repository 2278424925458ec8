// SPDX-License-Identifier: MIT
/* Fuzzes the parser of Redis's protocol. */
#include "fuzz/conversation.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_conversation(&redis_protocol, data, size);
}
