// SPDX-License-Identifier: MIT
/* MySQL's and MariaDB's protocol: queries, prepared statements, and an error's number. */
#include "capture/operations/sql.h"
#include "util/alloc.h"

#define HEADER 4 /* a length of three bytes, and a sequence number */
#define FULL_PACKET 0xffffff /* another packet goes on with its content */
#define LOGIN_FIXED 32
#define LOGIN_FILLER 9 /* 19 zeros start here; MariaDB uses the 4 bytes after them */
#define CLIENT_PROTOCOL_41 0x200
/* So much of a reply's packet is enough to find its status flags. */
#define REPLY_START 24
#define EOF_LENGTH 5
#define MORE_RESULTS 0x8
#define CURSOR_EXISTS 0x40
/* MariaDB's number for the progress of a statement, which it sends as an error. */
#define PROGRESS 0xffff

enum command {
	COM_QUIT = 0x01,
	COM_QUERY = 0x03,
	COM_FIELD_LIST = 0x04,
	COM_STATISTICS = 0x09,
	COM_PING = 0x0e,
	COM_CHANGE_USER = 0x11,
	COM_STMT_PREPARE = 0x16,
	COM_STMT_EXECUTE = 0x17,
	COM_STMT_SEND_LONG_DATA = 0x18,
	COM_STMT_CLOSE = 0x19,
	COM_STMT_FETCH = 0x1c,
	COM_STMT_BULK_EXECUTE = 0xfa,
};

enum packet {
	PACKET_OK = 0x00,
	PACKET_MORE_AUTHENTICATION = 0x01,
	PACKET_LOCAL_FILE = 0xfb,
	PACKET_EOF = 0xfe,
	PACKET_ERROR = 0xff,
};

/* The form of a request's reply. */
enum kind {
	RESULTS,
	ROWS,
	ONE_PACKET,
	PREPARED,
	LOGIN
};

enum place {
	AT_START,
	IN_COLUMNS,
	IN_ROWS,
	IN_DEFINITIONS, /* of a prepared statement */
};

struct client {
	bool logs_in;
	bool uploads; /* a file, or the rest of a long command */
};

struct server {
	uint32_t definitions; /* that are yet to come */
	uint8_t place; /* enum place */
	bool goes_on; /* the latest packet was full */
	bool may_trail; /* an EOF packet may follow a statement's last definition */
};

/* MariaDB executes the statement that was prepared last under this id. */
static const uint8_t latest_statement[4] = { 0xff, 0xff, 0xff, 0xff };

static const char *const command_names[] = {
	[0x02] = "USE",
	[COM_FIELD_LIST] = "FIELD LIST",
	[0x07] = "REFRESH",
	[COM_STATISTICS] = "STATISTICS",
	[0x0c] = "KILL",
	[0x0d] = "DEBUG",
	[COM_PING] = "PING",
	[COM_CHANGE_USER] = "CHANGE USER",
	[0x1a] = "RESET",
	[0x1b] = "SET OPTION",
	[COM_STMT_FETCH] = "FETCH",
	[0x1f] = "RESET CONNECTION",
};

static uint32_t little_endian(const uint8_t *bytes, unsigned int size)
{
	uint32_t value = 0;

	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

/* What is in view of the packet's content. */
static struct view body_of(struct view in)
{
	const size_t size = HEADER + little_endian(in.data, 3);

	return (struct view){ in.data + HEADER, (in.size < size ? in.size : size) - HEADER,
			      in.size < size || size == HEADER + FULL_PACKET };
}

/* MySQL 8 puts the count of a query's attributes first. With any, no verb is found. */
static struct view sql_of(struct view body)
{
	const bool has_no_attributes = body.size >= 3 && !body.data[1] && body.data[2] == 1;

	return view_from(body, has_no_attributes ? 3 : 1);
}

static bool is_login(struct view in)
{
	static const uint8_t zeros[19];
	const struct view body = body_of(in);

	/* In TLS, the request for it has taken the number 1. */
	return (in.data[3] == 1 || in.data[3] == 2) && body.size >= LOGIN_FIXED &&
	       (little_endian(body.data, 2) & CLIENT_PROTOCOL_41) &&
	       !memcmp(body.data + LOGIN_FILLER, zeros, sizeof(zeros));
}

static enum fit recognise(struct view in)
{
	struct view body;
	struct text text;

	if (in.size <= HEADER)
		return MAY_FIT;
	body = body_of(in);
	if (in.data[3] > 2 || !body.size || (in.data[3] && in.data[2]))
		return FITS_NOT;
	if (body.cut && !in.cut)
		return MAY_FIT;
	if (in.data[3])
		return is_login(in) ? FITS : FITS_NOT;
	switch (body.data[0]) {
	case COM_QUERY:
	case COM_STMT_PREPARE:
		sql_normalise(&text, sql_of(body), SQL_MYSQL);
		return text.size ? FITS : FITS_NOT;
	case COM_STMT_EXECUTE:
		/* The count of iterations is always 1. */
		return body.size >= 10 && little_endian(body.data + 6, 4) == 1 ? FITS : FITS_NOT;
	case COM_STMT_CLOSE:
		return body.size == 5 ? FITS : FITS_NOT;
	default:
		return FITS_NOT;
	}
}

static void ask(struct conversation *conversation, uint32_t text, enum kind kind)
{
	conversation_ask(conversation, (struct request){ .text = text, .kind = kind });
}

static void read_prepare(struct conversation *conversation, struct view body)
{
	struct text text, prepare;

	sql_normalise(&text, view_from(body, 1), SQL_MYSQL);
	conversation_prepare(conversation, latest_statement, 4, text.data, text.size);
	text_clear(&prepare);
	text_add_string(&prepare, text.size ? "PREPARE " : "PREPARE");
	text_add(&prepare, text.data, text.size);
	ask(conversation, text_id(conversation, &prepare), PREPARED);
}

static enum kind kind_of(uint8_t command)
{
	if (command == COM_FIELD_LIST || command == COM_STMT_FETCH)
		return ROWS;
	return command == COM_CHANGE_USER ? LOGIN : ONE_PACKET;
}

static bool read_command(struct conversation *conversation, struct view body)
{
	const uint8_t command = body.data[0];
	const bool has_statement = body.size >= 5;
	const char *known;

	if (command == COM_QUERY) {
		ask(conversation, sql_id(conversation, sql_of(body), SQL_MYSQL), RESULTS);
	} else if (command == COM_STMT_PREPARE) {
		read_prepare(conversation, body);
	} else if ((command == COM_STMT_EXECUTE || command == COM_STMT_BULK_EXECUTE) &&
		   has_statement) {
		known = conversation_prepared(conversation, body.data + 1, 4);
		ask(conversation, texts_id(conversation_texts(conversation), known, strlen(known)),
		    RESULTS);
	} else if (command == COM_STMT_CLOSE && has_statement) {
		conversation_prepare(conversation, body.data + 1, 4, "", 0);
	} else if (command < ARRAY_SIZE(command_names) && command_names[command]) {
		ask(conversation, constant_id(conversation, command_names[command]),
		    kind_of(command));
	} else {
		return command == COM_QUIT || command == COM_STMT_SEND_LONG_DATA;
	}
	return true;
}

static int64_t request(struct conversation *conversation, void *state, struct view in)
{
	struct client *client = state;
	struct view body;

	if (in.size < HEADER)
		return NEED_MORE;
	body = body_of(in);
	if (body.cut && !in.cut)
		return NEED_MORE;
	if (!in.data[3]) {
		/* The numbers of a long upload's packets wrap, so this may be one of those. */
		if (!body.size || (conversation_open(conversation, 0) && client->uploads) ||
		    !read_command(conversation, body))
			return NO_FIT;
		client->logs_in = body.data[0] == COM_CHANGE_USER;
		client->uploads = false;
	} else if (is_login(in)) {
		/* Without a user's name it asks for TLS. */
		if (body.size == LOGIN_FIXED)
			return NO_FIT;
		ask(conversation, constant_id(conversation, "CONNECT"), LOGIN);
		client->logs_in = true;
	} else if (client->logs_in) {
		ask(conversation, constant_id(conversation, "AUTHENTICATE"), LOGIN);
	} else {
		client->uploads = body.size;
	}
	return HEADER + little_endian(in.data, 3);
}

/* Of an OK packet, or of an EOF packet in either of its forms. */
static uint32_t status_flags(struct view body)
{
	size_t at = 1;

	if (body.data[0] == PACKET_EOF && body.size == EOF_LENGTH)
		return little_endian(body.data + 3, 2);
	/* The rows that were changed and the id that was made, each with its own length. */
	for (int i = 0; i < 2 && at < body.size; i++) {
		const uint8_t first = body.data[at];

		at += first < 0xfc ? 1 : first == 0xfc ? 3 : first == 0xfd ? 4 : 9;
	}
	return at + 2 <= body.size ? little_endian(body.data + at, 2) : 0;
}

static void read_prepared(struct conversation *conversation, struct server *server,
			  struct view body)
{
	const char *latest = conversation_prepared(conversation, latest_statement, 4);
	struct text text;

	text_clear(&text);
	text_add_string(&text, latest);
	/* With a second one under way, the latest is not this one. */
	for (int i = 1; conversation_open(conversation, i); i++)
		if (*conversation_open(conversation, i) == PREPARED)
			text_clear(&text);
	conversation_prepare(conversation, body.data + 1, 4, text.data, text.size);
	server->definitions = little_endian(body.data + 5, 2) + little_endian(body.data + 7, 2);
	server->place = IN_DEFINITIONS;
}

/* An old client gets an EOF packet after the columns. A new one's only EOF packet is longer. */
static bool ends_results(struct server *server, struct view body, size_t length)
{
	const bool is_eof = body.data[0] == PACKET_EOF && length < FULL_PACKET;

	if (server->place == AT_START && body.data[0] != PACKET_OK) {
		server->place = body.data[0] == PACKET_LOCAL_FILE ? AT_START : IN_COLUMNS;
		return false;
	}
	if (server->place != AT_START && !is_eof)
		return false;
	if (server->place == IN_COLUMNS && length == EOF_LENGTH) {
		server->place = IN_ROWS;
		return status_flags(body) & CURSOR_EXISTS;
	}
	server->place = AT_START;
	return !(status_flags(body) & MORE_RESULTS);
}

static bool ends_reply(struct conversation *conversation, struct server *server, enum kind kind,
		       struct view body, size_t length)
{
	const uint8_t fast_login_done = 3;

	if (body.data[0] == PACKET_ERROR && body.size >= 3) {
		const uint32_t code = little_endian(body.data + 1, 2);

		if (code != PROGRESS)
			conversation_status(conversation, number_id(conversation, "", code), true);
		return code != PROGRESS;
	}
	switch (kind) {
	case RESULTS:
		return ends_results(server, body, length);
	case ROWS:
		return body.data[0] == PACKET_EOF && length < FULL_PACKET;
	case PREPARED:
		if (server->place == AT_START && (body.data[0] != PACKET_OK || body.size < 9))
			return true;
		if (server->place == AT_START)
			read_prepared(conversation, server, body);
		else
			server->definitions -= body.data[0] != PACKET_EOF;
		return !server->definitions;
	case LOGIN:
		return length != 2 || body.data[0] != PACKET_MORE_AUTHENTICATION ||
		       body.data[1] != fast_login_done;
	default:
		return true;
	}
}

static int64_t reply(struct conversation *conversation, void *state, struct view in)
{
	const uint8_t *kind = conversation_open(conversation, 0);
	struct server *server = state;
	struct view body;
	size_t length;
	bool may_trail;

	if (in.size < HEADER)
		return NEED_MORE;
	length = little_endian(in.data, 3);
	body = body_of(in);
	if (body.size < length && body.size < REPLY_START)
		return NEED_MORE;
	may_trail = server->may_trail;
	server->may_trail = false;
	if (length && !server->goes_on && kind &&
	    !(may_trail && body.data[0] == PACKET_EOF && in.data[3] != 1) &&
	    ends_reply(conversation, server, *kind, body, length)) {
		server->may_trail = *kind == PREPARED;
		server->place = AT_START;
		conversation_answer_after(conversation);
	}
	server->goes_on = length == FULL_PACKET;
	return (int64_t)(HEADER + length);
}

const struct protocol mysql_protocol = {
	.id = OPERATION_MYSQL,
	.recognise = recognise,
	.request = request,
	.reply = reply,
	.request_state_size = sizeof(struct client),
	.reply_state_size = sizeof(struct server),
};
