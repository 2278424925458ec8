// SPDX-License-Identifier: MIT
/* Redis's RESP 2 and 3: the command and its subcommand, and an error's code. No key is kept. */
#include "capture/operations/protocol.h"

/* A length's line: its type, up to 10 digits, and the end. */
#define LONGEST_LENGTH 13
#define LONGEST_COMMAND 32

struct client {
	int64_t arguments; /* of the present command, that are yet to come */
	/* A client mostly repeats itself: its latest short command, from the "*" to the name's end. */
	const char *command;
	uint64_t head[2], head_mask[2];
	uint32_t head_size, count;
};

struct server {
	int64_t values; /* of the present reply, that are yet to come */
	bool is_push;
};

static struct word_list commands = {
	.words =
		"ACL APPEND ASKING AUTH BGREWRITEAOF BGSAVE BITCOUNT BITFIELD BITFIELD_RO BITOP BITPOS "
		"BLMOVE BLMPOP BLPOP BRPOP BRPOPLPUSH BZMPOP BZPOPMAX BZPOPMIN CLIENT CLUSTER COMMAND "
		"CONFIG COPY DBSIZE DEBUG DECR DECRBY DEL DISCARD DUMP ECHO EVAL EVALSHA EVALSHA_RO "
		"EVAL_RO EXEC EXISTS EXPIRE EXPIREAT EXPIRETIME FAILOVER FCALL FCALL_RO FLUSHALL FLUSHDB "
		"FUNCTION GEOADD GEODIST GEOHASH GEOPOS GEORADIUS GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO "
		"GEORADIUS_RO GEOSEARCH GEOSEARCHSTORE GET GETBIT GETDEL GETEX GETRANGE GETSET HDEL "
		"HELLO HEXISTS HEXPIRE HEXPIREAT HEXPIRETIME HGET HGETALL HGETDEL HGETEX HINCRBY "
		"HINCRBYFLOAT HKEYS HLEN HMGET HMSET HPERSIST HPEXPIRE HPEXPIREAT HPEXPIRETIME HPTTL "
		"HRANDFIELD HSCAN HSET HSETEX HSETNX HSTRLEN HTTL HVALS INCR INCRBY INCRBYFLOAT INFO "
		"KEYS LASTSAVE LATENCY LCS LINDEX LINSERT LLEN LMOVE LMPOP LOLWUT LPOP LPOS LPUSH LPUSHX "
		"LRANGE LREM LSET LTRIM MEMORY MGET MIGRATE MODULE MONITOR MOVE MSET MSETNX MULTI OBJECT "
		"PERSIST PEXPIRE PEXPIREAT PEXPIRETIME PFADD PFCOUNT PFDEBUG PFMERGE PFSELFTEST PING "
		"PSETEX PSUBSCRIBE PSYNC PTTL PUBLISH PUBSUB PUNSUBSCRIBE QUIT RANDOMKEY READONLY "
		"READWRITE RENAME RENAMENX REPLCONF REPLICAOF RESET RESTORE RESTORE-ASKING ROLE RPOP "
		"RPOPLPUSH RPUSH RPUSHX SADD SAVE SCAN SCARD SCRIPT SDIFF SDIFFSTORE SELECT SENTINEL SET "
		"SETBIT SETEX SETNX SETRANGE SHUTDOWN SINTER SINTERCARD SINTERSTORE SISMEMBER SLAVEOF "
		"SLOWLOG SMEMBERS SMISMEMBER SMOVE SORT SORT_RO SPOP SPUBLISH SRANDMEMBER SREM SSCAN "
		"SSUBSCRIBE STRLEN SUBSCRIBE SUBSTR SUNION SUNIONSTORE SUNSUBSCRIBE SWAPDB SYNC TIME "
		"TOUCH TTL TYPE UNLINK UNSUBSCRIBE UNWATCH WAIT WAITAOF WATCH XACK XADD XAUTOCLAIM "
		"XCLAIM XDEL XGROUP XINFO XLEN XPENDING XRANGE XREAD XREADGROUP XREVRANGE XSETID XTRIM "
		"ZADD ZCARD ZCOUNT ZDIFF ZDIFFSTORE ZINCRBY ZINTER ZINTERCARD ZINTERSTORE ZLEXCOUNT "
		"ZMPOP ZMSCORE ZPOPMAX ZPOPMIN ZRANDMEMBER ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZRANGESTORE "
		"ZRANK ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE ZREVRANGE ZREVRANGEBYLEX "
		"ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE ZUNION ZUNIONSTORE BF.ADD BF.EXISTS BF.MADD "
		"BF.MEXISTS FT.AGGREGATE FT.CREATE FT.INFO FT.SEARCH JSON.ARRAPPEND JSON.DEL JSON.GET "
		"JSON.MERGE JSON.MGET JSON.NUMINCRBY JSON.SET TS.ADD TS.GET TS.MADD TS.MRANGE TS.RANGE"
};

static struct word_list with_subcommand = {
	.words =
		"ACL CLIENT CLUSTER COMMAND CONFIG DEBUG FUNCTION LATENCY MEMORY MODULE OBJECT PUBSUB "
		"SCRIPT SENTINEL SLOWLOG XGROUP XINFO"
};

static struct word_list subcommands = {
	.words =
		"CACHING CAT CHANNELS CONSUMERS COUNT CREATE CREATECONSUMER DELCONSUMER DELETE DELUSER "
		"DESTROY DOCS DOCTOR DUMP ENCODING EXISTS FLUSH FREQ GET GETNAME GETUSER GROUPS HISTORY "
		"ID IDLETIME INFO KEYSLOT KILL LATEST LEN LIST LOAD MEET MYID NODES NUMPAT NUMSUB OBJECT "
		"PAUSE PURGE REFCOUNT RELOAD REPLY RESET RESETSTAT RESTORE REWRITE SET SETID SETINFO "
		"SETNAME SETUSER SHARDS SLEEP SLOTS STATS STREAM TRACKING UNBLOCK UNPAUSE USAGE USERS "
		"WHOAMI"
};

/* After these, the server no longer sends one reply for each command. */
static struct word_list changing_replies = {
	.words =
		"MONITOR PSUBSCRIBE PSYNC PUNSUBSCRIBE REPLCONF SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE SYNC UNSUBSCRIBE"
};

/* A script may return any word as its error. */
static struct word_list errors = {
	.words =
		"ASK BUSY BUSYGROUP BUSYKEY CLUSTERDOWN CROSSSLOT DENIED ERR EXECABORT LOADING MASTERDOWN "
		"MISCONF MOVED NOAUTH NOGROUP NOPERM NOPROTO NOREPLICAS NOSCRIPT NOTBUSY OOM READONLY "
		"TRYAGAIN UNBLOCKED UNKILLABLE WRONGPASS WRONGTYPE"
};

/* Takes a line such as "$3". Returns its length in bytes, NEED_MORE or NO_FIT. Null is -1. */
static inline int64_t read_length(struct view in, int64_t *length)
{
	const bool is_null = in.size > 1 && in.data[1] == '-';
	size_t at = 1 + is_null;

	*length = 0;
	for (; at < in.size && at < LONGEST_LENGTH && is_digit(in.data[at]); at++)
		*length = *length * 10 + (in.data[at] - '0');
	if (at + 2 > in.size)
		return NEED_MORE;
	if (is_null)
		*length = -1;
	return at > 1 && in.data[at] == '\r' && in.data[at + 1] == '\n' ? (int64_t)at + 2 : NO_FIT;
}

/* Takes an argument's length, and sets @word to the argument. Returns the bytes of both. */
static inline int64_t read_argument(struct view in, struct view *word)
{
	int64_t length, used;

	if (!in.size)
		return NEED_MORE;
	used = in.data[0] == '$' ? read_length(in, &length) : NO_FIT;
	if (used <= 0 || length < 0)
		return used ? NO_FIT : NEED_MORE;
	*word = (struct view){ in.data + used, length, (size_t)(used + length) > in.size };
	return used + length + 2;
}

/* Reads up to the command's name, and sets @count to the arguments that follow it. */
static inline int64_t read_name(struct view in, struct view *name, int64_t *count)
{
	const int64_t start = read_length(in, count);
	const int64_t used = start > 0 ? read_argument(view_from(in, start), name) : start;

	if (used <= 0)
		return used;
	if (--*count < 0 || name->size > LONGEST_COMMAND)
		return NO_FIT;
	return (size_t)(start + used) > in.size ? NEED_MORE : start + used;
}

/* Of the commands that are a plain line, as a person types them, only one is told from other text. */
static enum fit recognise(struct view in)
{
	struct view name;
	int64_t count, used;

	if (in.data[0] != '*')
		return starts_with(in, "PING\r\n");
	used = read_name(in, &name, &count);
	if (used <= 0)
		return used == NEED_MORE ? MAY_FIT : FITS_NOT;
	return word_find_any_case(&commands, name.data, name.size) ? FITS : FITS_NOT;
}

static bool is_listed(struct word_list *list, const char *command)
{
	return command && word_find(list, (const uint8_t *)command, strlen(command));
}

static void ask(struct conversation *conversation, const char *command, struct view second)
{
	const char *subcommand = word_find_any_case(&subcommands, second.data, second.size);
	struct text text;

	text_clear(&text);
	text_add_string(&text, command ?: "");
	if (subcommand) {
		text_add_string(&text, " ");
		text_add_string(&text, subcommand);
	}
	conversation_ask(conversation, (struct request){ .text = text_id(conversation, &text) });
	if (is_listed(&changing_replies, command) || (subcommand && !strcmp(subcommand, "REPLY")))
		conversation_ignore_replies(conversation);
}

static __attribute__((noinline)) int64_t read_plain_line(struct conversation *conversation,
							 struct view in)
{
	struct view line, name;
	const size_t size = first_line(in, &line);
	const char *command;

	if (!size || !line.size)
		return (int64_t)size;
	name = take_word(&line);
	command = word_find_any_case(&commands, name.data, name.size);
	if (!command)
		return NO_FIT;
	line.size = is_listed(&with_subcommand, command) ? line.size : 0;
	ask(conversation, command, take_word(&line));
	return (int64_t)size;
}

static void remember(struct client *client, const char *command, struct view head)
{
	if (!command || head.size > sizeof(client->head) || is_listed(&with_subcommand, command))
		return;
	*client = (struct client){ .arguments = client->arguments,
				   .command = command,
				   .head_size = head.size,
				   .count = client->arguments };
	memcpy(client->head, head.data, head.size);
	memset(client->head_mask, 0xff, head.size);
}

static bool repeats(const struct client *client, struct view in)
{
	uint64_t head[2];

	if (!client->command || in.size < sizeof(head))
		return false;
	memcpy(head, in.data, sizeof(head));
	return (head[0] & client->head_mask[0]) == client->head[0] &&
	       (head[1] & client->head_mask[1]) == client->head[1];
}

static __attribute__((noinline)) int64_t read_command(struct conversation *conversation,
						      struct client *client, struct view in)
{
	struct view name, second = { in.data, 0, false };
	int64_t count;
	const int64_t used = read_name(in, &name, &count);
	const char *command;

	if (used <= 0)
		return used;
	command = word_find_any_case(&commands, name.data, name.size);
	if (count && is_listed(&with_subcommand, command)) {
		const int64_t more = read_argument(view_from(in, used), &second);

		if (more <= 0)
			return more;
		if (second.size > LONGEST_COMMAND)
			second.size = 0;
		else if (second.cut)
			return NEED_MORE;
	}
	client->arguments = count;
	remember(client, command, (struct view){ in.data, used, false });
	ask(conversation, command, second);
	return used;
}

static int64_t request(struct conversation *conversation, void *state, struct view in)
{
	struct client *client = state;
	int64_t used = 0;

	if (!in.size)
		return NEED_MORE;
	if (!client->arguments && in.data[0] != '*')
		return read_plain_line(conversation, in);
	if (!client->arguments && repeats(client, in)) {
		conversation_ask(
			conversation,
			(struct request){ .text = constant_id(conversation, client->command) });
		client->arguments = client->count;
		used = client->head_size;
	} else if (!client->arguments) {
		used = read_command(conversation, client, in);
	}
	while (used >= 0 && client->arguments && (size_t)used < in.size) {
		struct view argument;
		const int64_t more = read_argument(view_from(in, used), &argument);

		if (more <= 0)
			return used ?: more;
		client->arguments--;
		used += more;
	}
	return used;
}

static void read_error(struct conversation *conversation, struct view line)
{
	const struct view code = take_word(&line);

	conversation_status(
		conversation,
		constant_id(conversation, word_find(&errors, code.data, code.size) ?: "ERR"), true);
}

/* Takes one value, or the head of an aggregate. Sets @members to the values that it announces. */
static int64_t read_value(struct view in, int64_t *members)
{
	struct view line;
	int64_t length, used;

	*members = 0;
	switch (in.data[0]) {
	case '+':
	case '-':
	case ':':
	case '_':
	case ',':
	case '#':
	case '(':
		return (int64_t)first_line(in, &line);
	case '$':
	case '=':
	case '!':
		used = read_length(in, &length);
		return used > 0 && length >= 0 ? used + length + 2 : used;
	case '*':
	case '~':
	case '>':
	case '%':
	case '|':
		used = read_length(in, &length);
		*members = length < 0 ? 0 : length;
		/* Maps and attributes count pairs, and a value follows attributes. */
		if (in.data[0] == '%' || in.data[0] == '|')
			*members = 2 * *members + (in.data[0] == '|');
		return used;
	default:
		return NO_FIT;
	}
}

static int64_t reply(struct conversation *conversation, void *state, struct view in)
{
	struct server *server = state;
	int64_t members;
	const int64_t used = in.size ? read_value(in, &members) : NEED_MORE;

	if (used <= 0)
		return used;
	if (!server->values) {
		server->values = 1;
		server->is_push = in.data[0] == '>';
		if (in.data[0] == '-')
			read_error(conversation, (struct view){ in.data + 1, used - 1, false });
		else if (in.data[0] == '!')
			read_error(conversation, (struct view){ in.data, 0, false });
	}
	server->values += members - 1;
	if (server->values > INT32_MAX)
		return NO_FIT;
	if (!server->values && !server->is_push)
		conversation_answer_after(conversation);
	return used;
}

const struct protocol redis_protocol = {
	.id = OPERATION_REDIS,
	.recognise = recognise,
	.request = request,
	.reply = reply,
	.request_state_size = sizeof(struct client),
	.reply_state_size = sizeof(struct server),
};
