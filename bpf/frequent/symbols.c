// SPDX-License-Identifier: MIT
/* Names one address of the kernel's for the reader, which spares it all of /proc/kallsyms. */
#include "bpf/frequent/ring.h"

HOOK(name_symbol, PART_SYMBOLS, "syscall/bpf_snprintf")
{
	static const char format[] = "%pS";
	struct symbol_question *question = (void *)ctx;
	__u64 address = question->address;
	__u64 text[sizeof(question->text) / sizeof(__u64)] = {};

	bpf_snprintf((char *)text, sizeof(text), format, &address, sizeof(address));
#pragma unroll
	for (unsigned int i = 0; i < sizeof(text) / sizeof(*text); i++)
		question->text[i] = text[i];
	return 0;
}
