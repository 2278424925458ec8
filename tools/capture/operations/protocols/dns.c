// SPDX-License-Identifier: MIT
/* DNS (RFC 1035), over UDP and TCP: the question's type and name with ids folded, and the reply's code. */
#include "capture/operations/protocol.h"
#include "util/alloc.h"

#define HEADER 12
#define LENGTH 2 /* before each message in TCP */
#define LONGEST_LABEL 63
#define LONGEST_NAME 255
#define IS_REPLY 0x80
#define OPCODE 0x78
#define CLASS_INTERNET 1
#define CLASS_CHAOS 3

static const char *const types[] = {
	[1] = "A",	[2] = "NS",	[5] = "CNAME",	 [6] = "SOA",	[12] = "PTR",
	[15] = "MX",	[16] = "TXT",	[28] = "AAAA",	 [33] = "SRV",	[35] = "NAPTR",
	[43] = "DS",	[46] = "RRSIG", [48] = "DNSKEY", [52] = "TLSA", [64] = "SVCB",
	[65] = "HTTPS", [251] = "IXFR", [252] = "AXFR",	 [255] = "ANY", [257] = "CAA",
};

static const char *const codes[] = { "NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN",
				     "NOTIMP",	"REFUSED", "YXDOMAIN", "YXRRSET",
				     "NXRRSET", "NOTAUTH", "NOTZONE" };

/* The offset of the question's type, or 0 unless this is a standard query or the reply to one. */
static size_t find_type(struct view message)
{
	size_t at = HEADER;
	uint32_t class;

	if (message.size <= HEADER || (message.data[2] & OPCODE) ||
	    big_endian(message.data + 4, 2) != 1)
		return 0;
	for (; at < message.size && message.data[at]; at += 1 + message.data[at])
		if (message.data[at] > LONGEST_LABEL || at > HEADER + LONGEST_NAME)
			return 0;
	if (at + 5 > message.size)
		return 0;
	class = big_endian(message.data + at + 3, 2);
	return class == CLASS_INTERNET || class == CLASS_CHAOS ? at + 1 : 0;
}

static bool is_query(struct view message)
{
	return find_type(message) && !(message.data[2] & IS_REPLY) &&
	       !big_endian(message.data + 6, 2);
}

/* Ids in a row, as in the name of an address, become one. */
static void add_name(struct text *text, const uint8_t *label)
{
	bool after_id = false;

	text_add_string(text, *label ? " " : " .");
	for (bool first = true; *label; label += 1 + *label, first = false) {
		const bool is_nibble = *label == 1 && (label[1] | 0x20) <= 'f' && label[2] == 1;
		const bool is_id = is_nibble || !is_plain_name(label + 1, *label);

		if (is_id && after_id)
			continue;
		text_add_string(text, first ? "" : ".");
		if (is_id)
			text_add_string(text, "{id}");
		else
			text_add(text, label + 1, *label);
		after_id = is_id;
	}
}

/* Resolvers vary the case of a name at random. */
static void read_query(struct conversation *conversation, struct view message)
{
	const size_t end = find_type(message);
	const uint32_t type = big_endian(message.data + end, 2);
	uint8_t name[LONGEST_NAME + LONGEST_LABEL + 2] = { 0 };
	struct text text;

	for (size_t at = HEADER; at < end; at++) {
		const uint8_t byte = message.data[at];

		name[at - HEADER] = byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
	}
	text_clear(&text);
	text_add_string(&text, type < ARRAY_SIZE(types) && types[type] ? types[type] : "QUERY");
	add_name(&text, name);
	conversation_record(conversation, false,
			    (struct operation_record){ .number = big_endian(message.data, 2),
						       .text = text_id(conversation, &text),
						       .protocol = OPERATION_DNS,
						       .flags = OPERATION_OVERLAPS },
			    NULL);
}

static void read_reply(struct conversation *conversation, struct view message)
{
	const unsigned int code = message.data[3] & 0xf;
	const uint32_t text = code < ARRAY_SIZE(codes) ? constant_id(conversation, codes[code]) :
							 number_id(conversation, "RCODE", code);

	conversation_record(conversation, true,
			    (struct operation_record){ .number = big_endian(message.data, 2),
						       .text = text,
						       .protocol = OPERATION_DNS,
						       .flags = code ? OPERATION_FAILED : 0 },
			    NULL);
}

void dns_datagram(struct conversation *conversation, struct view in)
{
	if (is_query(in))
		read_query(conversation, in);
	else if (find_type(in) && (in.data[2] & IS_REPLY))
		read_reply(conversation, in);
}

/* What is in view of the message. */
static struct view message_of(struct view in)
{
	const size_t size = LENGTH + big_endian(in.data, LENGTH);

	return (struct view){ in.data + LENGTH, (in.size < size ? in.size : size) - LENGTH,
			      in.size < size };
}

static enum fit recognise(struct view in)
{
	/* A query with all its options is far below 1 KiB. */
	if (in.data[0] > 3)
		return FITS_NOT;
	if (in.size < LENGTH || message_of(in).cut)
		return MAY_FIT;
	return is_query(message_of(in)) ? FITS : FITS_NOT;
}

static int64_t request(struct conversation *conversation, void *state, struct view in)
{
	const enum fit fit = in.size ? recognise(in) : MAY_FIT;

	(void)state;
	if (fit != FITS)
		return fit == MAY_FIT ? NEED_MORE : NO_FIT;
	read_query(conversation, message_of(in));
	return LENGTH + big_endian(in.data, LENGTH);
}

static int64_t reply(struct conversation *conversation, void *state, struct view in)
{
	(void)state;
	if (in.size < LENGTH + HEADER)
		return NEED_MORE;
	if (message_of(in).size < HEADER || !(in.data[LENGTH + 2] & IS_REPLY))
		return NO_FIT;
	read_reply(conversation, message_of(in));
	return LENGTH + big_endian(in.data, LENGTH);
}

const struct protocol dns_protocol = {
	.id = OPERATION_DNS,
	.recognise = recognise,
	.request = request,
	.reply = reply,
};
