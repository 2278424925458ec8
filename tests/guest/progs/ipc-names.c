// SPDX-License-Identifier: MIT
/* Prints the latest name of each channel and voucher of a recording, one a line. */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <etap/ipc.h>

#include "trace/trace.h"

static void print_hex(const uint8_t *bytes, size_t count)
{
	putchar('\t');
	while (count--)
		printf("%02x", *bytes++);
}

static int print_name(void *trace, const struct trace_name *name)
{
	const struct etap_channel_name *channel = name->data;
	const struct etap_voucher_name *voucher = name->data;
	const struct trace_name *successor = trace_name(trace, name->kind, name->key, name->until);
	char address[INET6_ADDRSTRLEN];

	if (successor && successor->from > name->from)
		return 0;
	if (name->kind == ETAP_NAME_VOUCHER) {
		printf("voucher\t%" PRIu64 "\t%s", name->key, voucher->name);
		print_hex(voucher->trace_id, sizeof(voucher->trace_id));
		print_hex(voucher->parent_id, sizeof(voucher->parent_id));
		putchar('\n');
	} else if (name->kind == ETAP_NAME_CHANNEL) {
		printf("channel\t%" PRIu64 "\t%u\t%s", name->key, channel->type, channel->path);
		for (const struct etap_channel_end *end = channel->ends; end < channel->ends + 2;
		     end++)
			printf("\t%u %u %s %u", end->owner, end->flags,
			       inet_ntop(AF_INET6, end->address, address, sizeof(address)),
			       end->port);
		putchar('\n');
	}
	return 0;
}

int main(int argc, char **argv)
{
	const struct trace_record *record;
	struct trace *trace;

	if (argc != 2 || trace_open_file(&trace, argv[1]))
		errx(2, "usage: ipc-names RECORDING");
	trace_keep_names(trace);
	while (trace_next(trace, &record) > 0)
		continue;
	trace_each_name(trace, print_name, trace);
	trace_close(trace);
	return 0;
}
