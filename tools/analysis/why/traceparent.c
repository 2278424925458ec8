// SPDX-License-Identifier: MIT
/* Takes a traceparent from a request's voucher, or else from its header. */
#include "analysis/why/traceparent.h"

#include <stdio.h>
#include <string.h>

#include <etap/ipc.h>

static char *put_part(char *at, const uint8_t *bytes, size_t size)
{
	*at++ = '-';
	for (size_t i = 0; i < size; i++)
		at += snprintf(at, 3, "%02x", bytes[i]);
	return at;
}

const char *why_traceparent(char text[OPERATION_TRACEPARENT_SIZE + 1], struct trace *trace,
			    const struct why_request *request)
{
	const struct trace_name *name =
		trace_name(trace, ETAP_NAME_VOUCHER, request->root_voucher, request->start);
	const struct etap_voucher_name *voucher = name ? name->data : NULL;
	char *at = text + 2;

	if (!voucher || !(voucher->flags & ETAP_VOUCHER_TRACEPARENT))
		return request->root_traceparent[0] ? memcpy(text, request->root_traceparent,
							     sizeof(request->root_traceparent)) :
						      NULL;
	text[0] = text[1] = '0';
	at = put_part(at, voucher->trace_id, sizeof(voucher->trace_id));
	at = put_part(at, voucher->parent_id, sizeof(voucher->parent_id));
	put_part(at, &voucher->trace_flags, 1);
	return text;
}
