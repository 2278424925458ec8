// SPDX-License-Identifier: MIT
/* Turns a site into an event definition, and binds it to the id that the module gives. */
#include "site.h"

#include <errno.h>
#include <string.h>

#include <etap/events.h>
#include <etap/ioctl.h>

const unsigned char etap_site_unbound = 1;
static const unsigned char never;
uint16_t etap_bare_events[ETAP_MAX_EVENTS];

static const struct etap_field_def span_fields[] = {
	{ "phase", offsetof(struct etap_ev_span, phase), 1, ETAP_TYPE_UNSIGNED, ETAP_FORMAT_ENUM, 0,
	  0, 0 },
	{ "depth", offsetof(struct etap_ev_span, depth), 2, ETAP_TYPE_UNSIGNED, 0, 0, 0, 0 },
	{ "span", offsetof(struct etap_ev_span, span), 4, ETAP_TYPE_UNSIGNED, 0, 0, 0, 0 },
};

static const struct etap_field_def handle_fields[] = {
	{ "phase", offsetof(struct etap_ev_span, phase), 1, ETAP_TYPE_UNSIGNED, ETAP_FORMAT_ENUM, 0,
	  0, 0 },
	{ "handle", offsetof(struct etap_ev_span, span), 4, ETAP_TYPE_UNSIGNED, 0, 0, 0, 0 },
};

static const struct {
	uint8_t type, format, size;
} arg_types[] = {
	[ETAP_ARG_U64] = { ETAP_TYPE_UNSIGNED, ETAP_FORMAT_PLAIN, 8 },
	[ETAP_ARG_I64] = { ETAP_TYPE_SIGNED, ETAP_FORMAT_PLAIN, 8 },
	[ETAP_ARG_F64] = { ETAP_TYPE_FLOAT, ETAP_FORMAT_PLAIN, 8 },
	[ETAP_ARG_HEX] = { ETAP_TYPE_UNSIGNED, ETAP_FORMAT_HEX, 8 },
	[ETAP_ARG_BOOL] = { ETAP_TYPE_UNSIGNED, ETAP_FORMAT_BOOL, 8 },
	[ETAP_ARG_STR] = { ETAP_TYPE_STRING, ETAP_FORMAT_PLAIN, sizeof(struct etap_slice) },
	[ETAP_ARG_BYTES] = { ETAP_TYPE_BYTES, ETAP_FORMAT_PLAIN, sizeof(struct etap_slice) },
	[ETAP_ARG_WORDS] = { ETAP_TYPE_WORDS, ETAP_FORMAT_HEX, sizeof(struct etap_slice) },
};

/* A name that is too long is left without its NUL, so that the module refuses and counts it. */
static void copy_name(char *to, size_t size, const char *name)
{
	if (name)
		memcpy(to, name, strnlen(name, size));
}

static void describe_field(struct etap_field_def *def, const struct etap_site_field *field,
			   unsigned int word)
{
	copy_name(def->name, sizeof(def->name), field->name);
	def->offset = (uint16_t)(word * 8);
	if (field->type < sizeof(arg_types) / sizeof(arg_types[0])) {
		def->type = arg_types[field->type].type;
		def->format = arg_types[field->type].format;
		def->size = arg_types[field->type].size;
	}
}

/* A span's field with a name that readers already show for spans gets an underscore. */
static void avoid_taken_name(char name[ETAP_FIELD_NAME_SIZE])
{
	static const char taken[][sizeof("incomplete")] = { "phase",  "depth",	  "span",
							    "handle", "duration", "incomplete" };

	for (size_t i = 0; i < sizeof(taken) / sizeof(taken[0]); i++)
		if (!strncmp(name, taken[i], ETAP_FIELD_NAME_SIZE))
			name[strlen(taken[i])] = '_';
}

/* How many of the fields in the definition are the library's, and come before the site's. */
static unsigned int span_field_count(const struct etap_site *site)
{
	if (site->kind == ETAP_SITE_HANDLE)
		return sizeof(handle_fields) / sizeof(handle_fields[0]);
	return etap_site_is_span(site) ? sizeof(span_fields) / sizeof(span_fields[0]) : 0;
}

/* Defines the event with the first count of the site's fields. Gives its id, or a negative errno. */
static int define(const struct etap_site *site, unsigned int count)
{
	const bool span = etap_site_is_span(site);
	const unsigned int ours = span_field_count(site), nfields = ours + count;
	const size_t size = sizeof(struct etap_event_def) + nfields * sizeof(struct etap_field_def);
	/* No larger than needed, as this may be a signal handler's small stack. */
	struct etap_event_def *const def = memset(__builtin_alloca(size), 0, size);
	struct etap_field_def *const fields = (struct etap_field_def *)(def + 1);
	struct etap_ioc_define request = { .size = sizeof(request),
					   .def = (uintptr_t)def,
					   .def_size = (uint32_t)size };
	int error;

	def->size = (uint32_t)size;
	def->header_size = sizeof(*def);
	def->field_size = sizeof(*fields);
	def->nfields = (uint16_t)nfields;
	def->fixed_size = (uint16_t)((span + count) * 8);
	def->kind = span ? ETAP_KIND_SPAN : site->kind;
	copy_name(def->subsystem, sizeof(def->subsystem), site->subsystem);
	copy_name(def->name, sizeof(def->name), site->name);
	memcpy(fields, site->kind == ETAP_SITE_HANDLE ? handle_fields : span_fields,
	       ours * sizeof(*fields));
	for (unsigned int i = 0; i < count; i++) {
		describe_field(&fields[ours + i], &site->fields[i], span + i);
		if (span)
			avoid_taken_name(fields[ours + i].name);
	}
	error = etap_device_ioctl(ETAP_IOC_DEFINE, &request);
	return error ? error : (int)request.event;
}

/* Defines a span's event with its fields, and without. Gives the id of the former. */
static int define_both(const struct etap_site *site)
{
	const int event = define(site, site->nfields);
	const int bare = event >= 0 && site->nfields ? define(site, 0) : event;

	if (bare < 0)
		return bare;
	__atomic_store_n(&etap_bare_events[bare], (uint16_t)bare, __ATOMIC_RELAXED);
	__atomic_store_n(&etap_bare_events[event], (uint16_t)bare, __ATOMIC_RELAXED);
	return event;
}

static bool is_final(int error)
{
	return error == -EINVAL || error == -ENAMETOOLONG || error == -EDQUOT || error == -ENOSPC;
}

int etap_site_bind(struct etap_site *site)
{
	const unsigned int count = site->kind == ETAP_SITE_SPAN ? 0 : site->nfields;
	const unsigned int words = etap_site_is_span(site) + count;
	int result;

	if (etap_site_is_bound(site))
		return 0;
	result = etap_device_attach();
	if (result) {
		const unsigned char *unbound = &etap_site_unbound;

		__atomic_compare_exchange_n(&site->status, &unbound, &etap_connected, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
		return result;
	}
	if (site->size != sizeof(*site) || site->flags ||
	    span_field_count(site) + count > ETAP_MAX_FIELDS)
		result = -EINVAL;
	else if (site->kind == ETAP_SITE_SPAN_WITH || site->kind == ETAP_SITE_HANDLE)
		result = define_both(site);
	else
		result = define(site, count);
	if (result < 0) {
		if (is_final(result))
			__atomic_store_n(&site->status, &never, __ATOMIC_RELAXED);
		return result;
	}
	/* Threads that race here store the same values, as equal definitions share an id. */
	__atomic_store_n(&site->bound[SITE_HEADER], ETAP_HEADER(result, words), __ATOMIC_RELAXED);
	__atomic_store_n(&site->status, etap_statuses + result, __ATOMIC_RELAXED);
	__atomic_store_n(&site->bound[SITE_SIZE], ETAP_RECORD_SIZE(words), __ATOMIC_RELEASE);
	return 0;
}
