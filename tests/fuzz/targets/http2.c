// SPDX-License-Identifier: MIT
/* Fuzzes the parser of HTTP/2 and gRPC. */
#include "fuzz/conversation.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_conversation(&http2_protocol, data, size);
}
