// SPDX-License-Identifier: MIT
/* Makes, adopts and reports vouchers, and reads W3C traceparent headers. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include <etap/ipc.h>
#include <etap/voucher.h>

#include "device.h"

#define BLANKS " \t\r\n"
#define HEADER_NAME "traceparent:"

_Static_assert(ETAP_VOUCHER_NAME_MAX == ETAP_VOUCHER_NAME_SIZE - 1, "a name and its NUL");

static int lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return lower(c) >= 'a' && lower(c) <= 'f' ? lower(c) - 'a' + 10 : -1;
}

static bool take_hex(const char **text, uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++, *text += 2) {
		const int high = hex_digit((*text)[0]);
		const int low = high < 0 ? -1 : hex_digit((*text)[1]);

		if (low < 0)
			return false;
		bytes[i] = (uint8_t)(high << 4 | low);
	}
	return true;
}

static bool take_word(const char **text, const char *word)
{
	size_t i = 0;

	for (; word[i]; i++)
		if (lower((*text)[i]) != word[i])
			return false;
	*text += i;
	return true;
}

static bool all_zero(const uint8_t *bytes, size_t count)
{
	while (count && !bytes[count - 1])
		count--;
	return !count;
}

/* Takes the value, or the whole header line, in either case. Later versions may add fields. */
static bool parse_traceparent(const char *text, struct etap_voucher_name *name)
{
	uint8_t version;

	text += strspn(text, BLANKS);
	if (take_word(&text, HEADER_NAME))
		text += strspn(text, BLANKS);
	if (!take_hex(&text, &version, 1) || version == 0xff || !take_word(&text, "-") ||
	    !take_hex(&text, name->trace_id, sizeof(name->trace_id)) || !take_word(&text, "-") ||
	    !take_hex(&text, name->parent_id, sizeof(name->parent_id)) || !take_word(&text, "-") ||
	    !take_hex(&text, &name->trace_flags, 1))
		return false;
	if (all_zero(name->trace_id, sizeof(name->trace_id)) ||
	    all_zero(name->parent_id, sizeof(name->parent_id)))
		return false;
	return (version && *text == '-') || !text[strspn(text, BLANKS)];
}

/* Cuts between characters. */
static void copy_name(char *to, const char *name)
{
	size_t length = strnlen(name, ETAP_VOUCHER_NAME_MAX);

	for (int back = 0; back < 3 && (name[length] & 0xc0) == 0x80; back++)
		length--;
	memcpy(to, name, length);
}

int etap_voucher_make(const struct etap_voucher_options *options, etap_voucher_t *voucher)
{
	struct etap_ioc_voucher_create call = { .size = sizeof(call) };
	int error;

	if (!options || !voucher || options->size < sizeof(*options) || options->lasting > 1)
		return -EINVAL;
	if (!all_zero((const uint8_t *)(options + 1), options->size - sizeof(*options)))
		return -E2BIG;
	if (options->name)
		copy_name(call.name.name, options->name);
	if (options->lasting)
		call.flags |= ETAP_VOUCHER_LASTING;
	if (options->traceparent) {
		if (!parse_traceparent(options->traceparent, &call.name))
			return -EINVAL;
		call.flags |= ETAP_VOUCHER_TRACEPARENT;
	}
	error = etap_device_ioctl(ETAP_IOC_VOUCHER_CREATE, &call);
	if (!error)
		*voucher = call.voucher;
	return error;
}

static etap_voucher_t make_or_zero(const char *name, const char *traceparent)
{
	const struct etap_voucher_options options = { .size = sizeof(options),
						      .name = name,
						      .traceparent = traceparent };
	etap_voucher_t voucher;

	return etap_voucher_make(&options, &voucher) ? 0 : voucher;
}

etap_voucher_t etap_voucher_create(const char *name)
{
	return make_or_zero(name, NULL);
}

etap_voucher_t etap_voucher_from_traceparent(const char *name, const char *traceparent)
{
	return traceparent ? make_or_zero(name, traceparent) : 0;
}

/* After a failure, all that it reports is 0. */
static struct etap_ioc_voucher exchange(uint32_t flags, etap_voucher_t adopt)
{
	struct etap_ioc_voucher call = { .size = sizeof(call), .flags = flags, .adopt = adopt };

	etap_device_ioctl(ETAP_IOC_VOUCHER, &call);
	return call;
}

etap_voucher_t etap_voucher_adopt(etap_voucher_t voucher)
{
	return exchange(ETAP_VOUCHER_ADOPT, voucher).held;
}

etap_voucher_t etap_voucher_current(void)
{
	const struct etap_ioc_voucher state = exchange(0, 0);

	return state.held ? state.held : state.borrowed;
}

etap_voucher_t etap_voucher_received(void)
{
	return exchange(0, 0).received;
}

int etap_voucher_refuse(int refuse)
{
	struct etap_ioc_voucher call = { .size = sizeof(call),
					 .flags = refuse ? ETAP_VOUCHER_REFUSE :
							   ETAP_VOUCHER_ACCEPT };
	const int error = etap_device_ioctl(ETAP_IOC_VOUCHER, &call);

	return error ? error : (int)call.refusing;
}

int etap_label_set(uint32_t label)
{
	struct etap_ioc_label call = { .size = sizeof(call), .label = label };

	return etap_device_ioctl(ETAP_IOC_LABEL, &call);
}
