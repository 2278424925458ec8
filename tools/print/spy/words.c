// SPDX-License-Identifier: MIT
/* The names of parties, line types and flags. */
#include <stdio.h>

#include "util/address.h"
#include "util/alloc.h"
#include "print/spy/print.h"

const char *party_text(char text[PARTY_TEXT_SIZE], const struct party *party)
{
	struct out out = { .data = text, .pos = text, .end = text + PARTY_TEXT_SIZE, .fd = -1 };

	if (party->kind == PARTY_REMOTE)
		return address_text(text, party->address, party->port);
	if (party->kind != PARTY_PROCESS) {
		out_str(&out, party->kind == PARTY_KERNEL ? "kernel" : "???");
		return out_string(&out);
	}
	out_bytes(&out, party->comm, strnlen(party->comm, 16));
	out_str(&out, " (");
	if (party->pid)
		out_u64(&out, party->pid);
	else
		out_char(&out, '-');
	out_str(&out, party->guessed ? ")?" : ")");
	return out_string(&out);
}

const char *traffic_side(char text[PARTY_TEXT_SIZE], const struct traffic_key *key,
			 const struct party *side)
{
	if (key->rest)
		snprintf(text, PARTY_TEXT_SIZE, "(all others)");
	else if (key->by_name && side->kind == PARTY_PROCESS)
		snprintf(text, PARTY_TEXT_SIZE, "%.16s (*)%s", side->comm,
			 side->guessed ? "?" : "");
	else
		party_text(text, side);
	return text;
}

void party_json(struct json *json, const char *key, const struct party *party)
{
	static const char *const kinds[] = { "unknown", "process", "kernel", "remote" };

	json_object(json, key);
	json_text(json, "kind", kinds[party->kind]);
	json_text(json, "comm", party->kind == PARTY_PROCESS ? party->comm : NULL);
	json_u64_or_null(json, "pid", party->pid, party->pid);
	json_text(json, "address", party->kind == PARTY_REMOTE ? PARTY(party) : NULL);
	json_bool(json, "guessed", party->guessed);
	json_end_object(json);
}

const char *spy_type_name(enum spy_type type)
{
	static const char *const names[] = {
		[SPY_SEND] = "send",
		[SPY_RECV] = "recv",
		[SPY_IMPDELV] = "impdelv",
		[SPY_ADOPT] = "adopt",
		[SPY_IMPORTANCE] = "importance",
		[SPY_BOOST] = "BOOST",
		[SPY_UNBOOST] = "unboost",
		[SPY_BACKGROUND] = "DarwinBG",
		[SPY_FORK] = "fork",
		[SPY_EXEC] = "exec",
		[SPY_EXIT] = "exit",
		[SPY_THREAD_CREATE] = "thread-create",
		[SPY_THREAD_EXIT] = "thread-exit",
		[SPY_LOST] = "lost",
	};

	return names[type];
}

int spy_flag_names(const struct spy_line *line, bool all, const char *names[SPY_MAX_FLAGS])
{
	unsigned int flags = line->message.flags;
	int count = 0;

	if (flags & ETAP_IPC_ONEWAY && (all || line->type == SPY_SEND))
		names[count++] = "ONEWAY";
	if (flags & ETAP_IPC_IMPORTANCE)
		names[count++] = "MSGH_BITS_RAISED_IMPORTANCE";
	if (flags & ETAP_IPC_REFUSED && line->message.voucher)
		names[count++] = "VOUCHER-REFUSED";
	if (flags & ETAP_IPC_GUESS && line->message.voucher)
		names[count++] = "VOUCHER-GUESSED";
	if (flags & ETAP_IPC_PART)
		names[count++] = "PART";
	if (line->message.unsent)
		names[count++] = "FAILED";
	if (all && flags & ETAP_IPC_REPLY)
		names[count++] = "REPLY";
	if (all && flags & ETAP_IPC_BACKGROUND)
		names[count++] = "DarwinBG";
	return count;
}
