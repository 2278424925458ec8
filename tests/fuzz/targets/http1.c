// SPDX-License-Identifier: MIT
/* Fuzzes the parser of HTTP/1. */
#include "fuzz/conversation.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_conversation(&http1_protocol, data, size);
}
