// SPDX-License-Identifier: MIT
/* Fuzzes the parser of PostgreSQL's protocol. */
#include "fuzz/conversation.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_conversation(&postgres_protocol, data, size);
}
