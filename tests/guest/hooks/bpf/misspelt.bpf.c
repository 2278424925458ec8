// SPDX-License-Identifier: MIT
/* Names a hook that does not exist. */
#include <etap/bpf.h>

SEC("raw_tp.w/etap_maloc")
int misspelt(void *context)
{
	return !context;
}
