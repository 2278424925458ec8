// SPDX-License-Identifier: MIT
/* memcached's text, meta and binary protocols: the command, and the reply's word. No key is kept. */
#include "capture/operations/protocol.h"
#include "util/alloc.h"

#define BINARY_REQUEST 0x80
#define BINARY_REPLY 0x81
#define BINARY_HEADER 24
#define LONGEST_COMMAND 14
#define LONGEST_KEY 250

struct server {
	bool has_status; /* the present reply has had one */
};

struct command {
	const char *name;
	uint8_t least_words; /* after the name */
	uint8_t length_word; /* which of them is the length of the data, from 1; or 0 */
	bool is_always_answered; /* its last word may be a key called noreply */
};

static const struct command commands[] = {
	{ "get", 1, 0, true },
	{ "gets", 1, 0, true },
	{ "gat", 2, 0, true },
	{ "gats", 2, 0, true },
	{ "set", 4, 4, false },
	{ "add", 4, 4, false },
	{ "replace", 4, 4, false },
	{ "append", 4, 4, false },
	{ "prepend", 4, 4, false },
	{ "cas", 5, 4, false },
	{ "delete", 1, 0, false },
	{ "incr", 2, 0, false },
	{ "decr", 2, 0, false },
	{ "touch", 2, 0, false },
	{ "mg", 1, 0, false },
	{ "ms", 2, 2, false },
	{ "md", 1, 0, false },
	{ "ma", 1, 0, false },
	{ "me", 1, 0, false },
	{ "mn", 0, 0, false },
	{ "stats", 0, 0, true },
	{ "version", 0, 0, false },
	{ "flush_all", 0, 0, false },
	{ "verbosity", 1, 0, false },
	{ "cache_memlimit", 1, 0, false },
};

/* By opcode. The quiet commands are left out: as a rule they get no reply. */
static const char *const binary_commands[] = {
	[0x00] = "get",	      [0x01] = "set",	  [0x02] = "add",	[0x03] = "replace",
	[0x04] = "delete",    [0x05] = "incr",	  [0x06] = "decr",	[0x07] = "quit",
	[0x08] = "flush_all", [0x0a] = "noop",	  [0x0b] = "version",	[0x0c] = "get",
	[0x0e] = "append",    [0x0f] = "prepend", [0x10] = "stats",	[0x1b] = "verbosity",
	[0x1c] = "touch",     [0x1d] = "gat",	  [0x20] = "sasl_list", [0x21] = "sasl_auth",
	[0x22] = "sasl_step", [0x23] = "gat",	  [0x24] = NULL,
};

static struct word_list statuses = {
	.words =
		"VALUE END STORED NOT_STORED EXISTS NOT_FOUND DELETED TOUCHED OK VERSION STAT ITEM RESET "
		"ERROR CLIENT_ERROR SERVER_ERROR VA HD EN NF NS EX MN ME"
};

/* A line of the text protocol, as far as it matters. */
struct line {
	const struct command *command;
	int64_t length; /* of the data that follows, or -1 */
	bool no_reply, quiet;
};

static bool read_line(struct view rest, struct line *line)
{
	const struct view name = take_word(&rest);
	const struct command *command = commands;
	unsigned int words = 0;

	while (!view_is(name, command->name))
		if (++command == commands + ARRAY_SIZE(commands))
			return false;
	*line = (struct line){ .command = command, .length = -1 };
	while (rest.size) {
		const struct view word = take_word(&rest);

		if (word.size > LONGEST_KEY)
			return false;
		words += !!word.size;
		if (word.size && words == command->length_word)
			line->length = decimal(word.data, word.size);
		line->no_reply = !command->is_always_answered && view_is(word, "noreply");
		line->quiet |= name.size == 2 && words > 1 && view_is(word, "q");
	}
	return words >= command->least_words && (!command->length_word || line->length >= 0);
}

static bool is_binary_header(struct view in)
{
	const uint32_t key = big_endian(in.data + 2, 2), extras = in.data[4];

	return !in.data[5] && key <= LONGEST_KEY && key + extras <= big_endian(in.data + 8, 4);
}

static enum fit recognise(struct view in)
{
	struct view content;
	struct line line;
	size_t size;

	if (in.data[0] == BINARY_REQUEST && in.size < BINARY_HEADER)
		return MAY_FIT;
	if (in.data[0] == BINARY_REQUEST)
		return is_binary_header(in) && in.data[1] < ARRAY_SIZE(binary_commands) &&
				       !big_endian(in.data + 6, 2) && !in.data[8] ?
			       FITS :
			       FITS_NOT;
	if (in.data[0] < 'a' || in.data[0] > 'z')
		return FITS_NOT;
	size = first_line(in, &content);
	if (!size && !in.cut)
		return take_word(&content).size <= LONGEST_COMMAND ? MAY_FIT : FITS_NOT;
	/* Other protocols of lines share words such as "stats", so only a key or a length decides. */
	return (!size || size == content.size + 2) && read_line(content, &line) &&
			       (line.command->least_words || view_is(content, "version")) ?
		       FITS :
		       FITS_NOT;
}

static void ask(struct conversation *conversation, const char *command)
{
	conversation_ask(conversation,
			 (struct request){ .text = constant_id(conversation, command) });
}

static const char *binary_command(uint8_t opcode)
{
	return opcode < ARRAY_SIZE(binary_commands) ? binary_commands[opcode] : NULL;
}

static int64_t request(struct conversation *conversation, void *state, struct view in)
{
	struct view content;
	struct line line;
	size_t size;

	(void)state;
	if (in.size && in.data[0] == BINARY_REQUEST) {
		if (in.size < BINARY_HEADER)
			return NEED_MORE;
		if (!is_binary_header(in))
			return NO_FIT;
		if (binary_command(in.data[1]))
			ask(conversation, binary_command(in.data[1]));
		return BINARY_HEADER + (int64_t)big_endian(in.data + 8, 4);
	}
	size = first_line(in, &content);
	if (!size && !in.cut)
		return NEED_MORE;
	/* Only a list of keys is long. Any other line may have lost its noreply. */
	if (!read_line(content, &line) || (!size && !line.command->is_always_answered))
		return NO_FIT;
	if (line.quiet)
		conversation_ignore_replies(conversation);
	if (!line.no_reply)
		ask(conversation, line.command->name);
	return size ? (int64_t)size + (line.length < 0 ? 0 : line.length + 2) : NO_FIT;
}

static int64_t binary_reply(struct conversation *conversation, struct view in)
{
	static const char *const outcomes[] = { "OK", "NOT_FOUND", "EXISTS",
						NULL, NULL,	   "NOT_STORED" };
	const uint8_t stats = 0x10;
	const char *outcome;
	uint32_t status;

	if (in.size < BINARY_HEADER)
		return NEED_MORE;
	if (!is_binary_header(in))
		return NO_FIT;
	status = big_endian(in.data + 6, 2);
	outcome = status < ARRAY_SIZE(outcomes) ? outcomes[status] : NULL;
	/* Statistics come as a packet each, and then one without a key. */
	if (binary_command(in.data[1]) && (in.data[1] != stats || !big_endian(in.data + 2, 2))) {
		conversation_status(conversation,
				    outcome ? constant_id(conversation, outcome) :
					      number_id(conversation, "", status),
				    !outcome);
		conversation_answer_after(conversation);
	}
	return BINARY_HEADER + (int64_t)big_endian(in.data + 8, 4);
}

/* The length of the data that follows a reply's line, with its own end; or NO_FIT. */
static int64_t data_after(struct view word, struct view rest)
{
	int64_t length;

	if (view_is(word, "VALUE")) {
		take_word(&rest);
		take_word(&rest);
	} else if (!view_is(word, "VA")) {
		return 0;
	}
	word = take_word(&rest);
	length = decimal(word.data, word.size);
	return length < 0 ? NO_FIT : length + 2;
}

static int64_t reply(struct conversation *conversation, void *state, struct view in)
{
	struct server *server = state;
	struct view line, word;
	const char *status;
	int64_t data;
	size_t size;

	if (in.size && in.data[0] == BINARY_REPLY)
		return binary_reply(conversation, in);
	size = first_line(in, &line);
	if (!size)
		return NEED_MORE;
	word = take_word(&line);
	status = word_find(&statuses, word.data, word.size);
	data = data_after(word, line);
	/* A counter's new value is the one reply that starts with no word. */
	if (data < 0 || (!status && (!word.size || !is_digit(word.data[0]))))
		return NO_FIT;
	if (status && !server->has_status)
		conversation_status(conversation, constant_id(conversation, status),
				    strstr(status, "ERROR"));
	server->has_status =
		view_is(word, "VALUE") || view_is(word, "STAT") || view_is(word, "ITEM");
	if (!server->has_status)
		conversation_answer_after(conversation);
	return (int64_t)size + data;
}

const struct protocol memcached_protocol = {
	.id = OPERATION_MEMCACHED,
	.recognise = recognise,
	.request = request,
	.reply = reply,
	.reply_state_size = sizeof(struct server),
};
