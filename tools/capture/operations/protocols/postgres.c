// SPDX-License-Identifier: MIT
/* PostgreSQL's protocol 3: simple queries, prepared statements and pipelines, and an error's SQLSTATE. */
#include "capture/operations/sql.h"

#define HEADER 5 /* the type, and a length that counts itself */
#define MAX_LENGTH (1U << 30)
#define MAX_STARTUP 10000
#define VERSION_3 3
#define CANCEL_REQUEST 80877102
#define SSL_REQUEST 80877103
#define GSS_REQUEST 80877104
#define SQLSTATE_SIZE 5

/* What ends a request's reply. */
enum kind {
	UNTIL_READY,
	UNTIL_COMPLETE, /* an execution that no Sync has followed yet */
	UNTIL_DESCRIBED,
	UNTIL_AUTHENTICATED,
	ONE_BYTE,
};

struct client {
	uint32_t unnamed; /* the text of the statement without a name */
	uint32_t prepared; /* "PREPARE ...", if a Parse has come and no Bind */
	bool has_parsed, has_described, has_bound;
};

/* Before the connection is set up, messages have no type. No type is 0. */
static bool is_startup(struct view in)
{
	return !in.data[0];
}

/* Takes a string and its NUL off @in. If the NUL is not in view, the string is marked as cut. */
static struct view take_string(struct view *in)
{
	const uint8_t *end = memchr(in->data, 0, in->size);
	const struct view string = { in->data, end ? (size_t)(end - in->data) : in->size, !end };

	*in = view_from(*in, string.size + !!end);
	return string;
}

/* What is in view of the message's content. */
static struct view body_of(struct view in)
{
	const size_t size = 1 + (size_t)big_endian(in.data + 1, 4);

	return (struct view){ in.data + HEADER, (in.size < size ? in.size : size) - HEADER,
			      in.size < size };
}

static bool is_name(struct view name)
{
	for (size_t i = 0; i < name.size; i++)
		if (name.data[i] < ' ' || name.data[i] > '~')
			return false;
	return !name.cut;
}

static bool has_sane_length(struct view in)
{
	const uint32_t length = big_endian(in.data + 1, 4);

	return length >= 4 && length < MAX_LENGTH;
}

static bool is_sql(struct view sql)
{
	struct text text;

	sql_normalise(&text, sql, SQL_POSTGRES);
	return text.size;
}

static enum fit recognise_startup(struct view in)
{
	uint32_t length, code;

	if (in.size < 8)
		return MAY_FIT;
	length = big_endian(in.data, 4);
	code = big_endian(in.data + 4, 4);
	if (length < 8 || length > MAX_STARTUP)
		return FITS_NOT;
	return (code >> 8 == VERSION_3 << 8 && length > 8) ||
			       (code >= CANCEL_REQUEST && code <= GSS_REQUEST) ?
		       FITS :
		       FITS_NOT;
}

static enum fit recognise(struct view in)
{
	struct view body, first, second;
	bool fits;

	if (is_startup(in))
		return recognise_startup(in);
	if (!strchr("QPBC", in.data[0]) || (in.size > 1 && in.data[1]))
		return FITS_NOT;
	if (in.size < HEADER)
		return MAY_FIT;
	if (!has_sane_length(in))
		return FITS_NOT;
	body = body_of(in);
	if (body.cut && !in.cut)
		return MAY_FIT;
	first = take_string(&body);
	second = take_string(&body);
	if (in.data[0] == 'Q')
		fits = !second.size && first.cut == body.cut && is_sql(first);
	else if (in.data[0] == 'P')
		fits = is_name(first) && is_sql(second);
	else if (in.data[0] == 'B')
		fits = is_name(first) && is_name(second) && body.size >= 6 && !body.data[0];
	else
		fits = is_name(first) && !second.size && first.size && strchr("SP", first.data[0]);
	return fits ? FITS : FITS_NOT;
}

static void ask(struct conversation *conversation, uint32_t text, enum kind kind)
{
	conversation_ask(conversation, (struct request){ .text = text, .kind = kind });
}

static int64_t read_startup(struct conversation *conversation, struct view in)
{
	const enum fit fit = recognise_startup(in);
	uint32_t code;

	if (fit != FITS)
		return fit == MAY_FIT ? NEED_MORE : NO_FIT;
	code = big_endian(in.data + 4, 4);
	if (code == SSL_REQUEST || code == GSS_REQUEST)
		ask(conversation, constant_id(conversation, "ENCRYPT"), ONE_BYTE);
	else if (code != CANCEL_REQUEST)
		ask(conversation, constant_id(conversation, "CONNECT"), UNTIL_AUTHENTICATED);
	return big_endian(in.data, 4);
}

static void read_parse(struct conversation *conversation, struct client *client, struct view body)
{
	const struct view name = take_string(&body);
	struct text text, prepare;

	client->has_parsed = true;
	client->prepared = 0;
	/* Most statements without a name are executed at once, and need no second text. */
	if (!name.size) {
		client->unnamed = sql_id(conversation, take_string(&body), SQL_POSTGRES);
		return;
	}
	sql_normalise(&text, take_string(&body), SQL_POSTGRES);
	conversation_prepare(conversation, name.data, name.size, text.data, text.size);
	if (!text.size)
		return;
	text_clear(&prepare);
	text_add_string(&prepare, "PREPARE ");
	text_add(&prepare, text.data, text.size);
	client->prepared = text_id(conversation, &prepare);
}

/* The request is made here, as long parameters may hide the Execute that follows. */
static void read_bind(struct conversation *conversation, struct client *client, struct view body)
{
	uint32_t text = client->unnamed;
	struct view name;

	take_string(&body);
	name = take_string(&body);
	if (name.size || name.cut) {
		const char *known =
			name.cut ? "" : conversation_prepared(conversation, name.data, name.size);

		text = texts_id(conversation_texts(conversation), known, strlen(known));
	}
	ask(conversation, text, UNTIL_COMPLETE);
	client->has_bound = true;
	client->has_parsed = false;
}

static void ask_to_prepare(struct conversation *conversation, struct client *client, enum kind kind)
{
	ask(conversation, client->prepared ?: constant_id(conversation, "PREPARE"), kind);
	client->has_parsed = false;
}

static void read_sync(struct conversation *conversation, struct client *client)
{
	uint8_t *latest = conversation_open(conversation, -1);

	if (client->has_parsed)
		ask_to_prepare(conversation, client, UNTIL_READY);
	else if (latest && *latest != UNTIL_READY)
		*latest = UNTIL_READY;
	else if (conversation_follows_replies(conversation))
		ask(conversation, constant_id(conversation, "SYNC"), UNTIL_READY);
	client->has_bound = client->has_described = false;
}

static void read_message(struct conversation *conversation, struct client *client, uint8_t type,
			 struct view body)
{
	switch (type) {
	case 'Q':
		ask(conversation, sql_id(conversation, take_string(&body), SQL_POSTGRES),
		    UNTIL_READY);
		client->unnamed = 0;
		break;
	case 'P':
		read_parse(conversation, client, body);
		break;
	case 'B':
		read_bind(conversation, client, body);
		break;
	case 'D':
		client->has_described = true;
		break;
	case 'E':
		/* Without a Bind of its own, it takes more rows of a portal. */
		if (!client->has_bound)
			ask(conversation, constant_id(conversation, "FETCH"), UNTIL_COMPLETE);
		client->has_bound = false;
		break;
	case 'H':
		if (client->has_parsed && client->has_described)
			ask_to_prepare(conversation, client, UNTIL_DESCRIBED);
		break;
	case 'S':
		read_sync(conversation, client);
		break;
	case 'C':
		if (body.size > 2 && body.data[0] == 'S' && !body.cut)
			conversation_prepare(conversation, body.data + 1, body.size - 2, "", 0);
		break;
	case 'F':
		ask(conversation, constant_id(conversation, "CALL"), UNTIL_READY);
		break;
	case 'p':
		ask(conversation, constant_id(conversation, "AUTHENTICATE"), UNTIL_AUTHENTICATED);
		break;
	default:
		break;
	}
}

static bool is_clients_type(uint8_t type)
{
	return (type >= 'B' && type <= 'F') || type == 'Q' || type == 'P' || type == 'S' ||
	       strchr("HXcdfp", type);
}

static int64_t request(struct conversation *conversation, void *state, struct view in)
{
	struct view body;
	uint8_t type;

	if (in.size < HEADER)
		return NEED_MORE;
	if (is_startup(in))
		return read_startup(conversation, in);
	type = in.data[0];
	if (!is_clients_type(type) || !has_sane_length(in))
		return NO_FIT;
	body = body_of(in);
	if (body.cut && !in.cut && type != 'd')
		return NEED_MORE;
	read_message(conversation, state, type, body);
	return 1 + (int64_t)big_endian(in.data + 1, 4);
}

static bool is_sqlstate(struct view code)
{
	for (size_t i = 0; i < code.size; i++)
		if (!is_digit(code.data[i]) && (code.data[i] < 'A' || code.data[i] > 'Z'))
			return false;
	return code.size == SQLSTATE_SIZE && !code.cut;
}

static void read_error(struct conversation *conversation, struct view body)
{
	uint32_t text = 0;

	while (body.size && !text) {
		const struct view field = take_string(&body);

		if (field.size && field.data[0] == 'C' && is_sqlstate(view_from(field, 1)))
			text = texts_id(conversation_texts(conversation),
					(const char *)field.data + 1, SQLSTATE_SIZE);
	}
	conversation_status(conversation, text, true);
}

/* After an error the server skips all up to the next Sync. */
static void read_ready(struct conversation *conversation)
{
	const uint8_t *kind;
	int count = 0;

	while ((kind = conversation_open(conversation, count++)) && *kind != UNTIL_READY &&
	       *kind != UNTIL_AUTHENTICATED)
		continue;
	while (kind && count--)
		conversation_answer(conversation);
}

static bool ends_reply(enum kind kind, uint8_t type, struct view body)
{
	const uint32_t accepted = 0, sasl_final = 12;

	if (kind == UNTIL_READY)
		return false;
	if (kind == UNTIL_COMPLETE)
		return type == 'C' || type == 's' || type == 'I' || type == 'E';
	if (kind == UNTIL_DESCRIBED)
		return type == 'T' || type == 'n' || type == 'E';
	if (type == 'R' && body.size >= 4)
		return big_endian(body.data, 4) != accepted &&
		       big_endian(body.data, 4) != sasl_final;
	return type == 'E';
}

/* Takes the messages at the start of @in that only carry a result. Returns their bytes. */
static size_t skip_results(struct view in)
{
	size_t done = 0;

	while (done + HEADER <= in.size && in.data[done] >= '1' && in.data[done] <= 'T' &&
	       in.data[done] != 'E' && in.data[done] != 'R' && has_sane_length(view_from(in, done)))
		done += 1 + big_endian(in.data + done + 1, 4);
	return done;
}

static int64_t reply(struct conversation *conversation, void *state, struct view in)
{
	const uint8_t *kind = conversation_open(conversation, 0);
	struct view body;
	size_t skipped;
	uint8_t type;

	(void)state;
	if (in.size && kind && *kind == ONE_BYTE) {
		conversation_answer(conversation);
		return in.data[0] == 'N' ? 1 : NO_FIT;
	}
	if (in.size < HEADER)
		return NEED_MORE;
	skipped = kind && *kind == UNTIL_READY ? skip_results(in) : 0;
	if (skipped)
		return (int64_t)skipped;
	type = in.data[0];
	if (type < '1' || type > 'v' || !has_sane_length(in))
		return NO_FIT;
	body = body_of(in);
	if (body.cut && !in.cut && (type == 'E' || type == 'R' || type == 'Z'))
		return NEED_MORE;
	if (type == 'E')
		read_error(conversation, body);
	if (type == 'Z')
		read_ready(conversation);
	else if (kind && ends_reply(*kind, type, body))
		conversation_answer_after(conversation);
	return 1 + (int64_t)big_endian(in.data + 1, 4);
}

const struct protocol postgres_protocol = {
	.id = OPERATION_POSTGRESQL,
	.recognise = recognise,
	.request = request,
	.reply = reply,
	.request_state_size = sizeof(struct client),
};
