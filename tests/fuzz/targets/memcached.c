// SPDX-License-Identifier: MIT
/* Fuzzes the parser of memcached's protocols. */
#include "fuzz/conversation.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_conversation(&memcached_protocol, data, size);
}
