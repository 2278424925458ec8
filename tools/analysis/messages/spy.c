// SPDX-License-Identifier: MIT
/* Makes a line of each record that `etap spy` shows, and holds it back while a send waits. */
#include "analysis/messages/spy.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/xtable.h"

/* The bits of a line's state. */
#define WAITING 1
#define STATE_ADOPTED 2 /* the message's sender worked for a voucher */

struct adoption {
	uint64_t voucher, time;
	bool guessed;
};

struct spy {
	struct trace *trace;
	struct spy_options options;
	struct spy_counts counts;
	struct messages messages;
	struct map adoptions; /* by thread serial */
	uint64_t records, now;
	/* Line number n is lines[n % capacity]. A message's note is twice that of its send. */
	struct spy_line *lines;
	uint64_t capacity, first, next;
};

/* The lowest bit of a note: the sender worked for a voucher. */
#define NOTE_ADOPTED 1

static struct spy_line *line_at(const struct spy *spy, uint64_t number)
{
	return &spy->lines[number & (spy->capacity - 1)];
}

static bool in_scope(const struct spy *spy, const struct spy_line *line)
{
	struct scope *scope = spy->options.scope;
	bool boost = line->type == SPY_BOOST || line->type == SPY_UNBOOST;

	if (line->type == SPY_LOST)
		return line->time <= scope->to && MAX(line->time, line->lost.until) >= scope->from;
	if (scope->some_tasks && !line->process.marked && !line->peer.marked &&
	    !(boost && line->boost.donor.marked))
		return false;
	scope->matched = true;
	return scope_has_time(scope, line->time);
}

static bool shows_message(struct spy *spy, const struct spy_line *line)
{
	bool interesting = line->message.voucher || line->state & STATE_ADOPTED ||
			   line->message.flags & ETAP_IPC_IMPORTANCE;
	bool shown =
		spy_level_shows(spy->options.messages, &line->process, &line->peer, interesting);

	spy->counts.shown += shown;
	spy->counts.plain += !shown && spy->options.messages == SPY_VOUCHER &&
			     spy_level_shows(SPY_USER, &line->process, &line->peer, false);
	return shown;
}

/* No receive came in time. The channel may have learnt who holds its other end meanwhile. */
static void give_up(struct spy *spy, struct spy_line *line)
{
	uint64_t time = MIN(spy->now, line->time + spy->options.look_ahead);
	struct party peer =
		party_at_end(spy->trace, channel_at(spy->trace, line->message.channel, time),
			     !line->message.end, time);

	if (peer.kind != PARTY_UNKNOWN)
		line->peer = peer;
}

static void release_first(struct spy *spy)
{
	struct spy_line *line = line_at(spy, spy->first++);

	if (line->state & WAITING)
		give_up(spy, line);
	if (in_scope(spy, line) && (line->type > SPY_RECV || shows_message(spy, line)))
		spy->options.line(spy->options.context, line);
	free(line->text);
}

void spy_idle(struct spy *spy, uint64_t time)
{
	spy->now = MAX(spy->now, time);
	while (spy->first < spy->next) {
		const struct spy_line *line = line_at(spy, spy->first);

		if (line->state & WAITING && spy->now - line->time <= spy->options.look_ahead)
			break;
		release_first(spy);
	}
}

static void make_room(struct spy *spy)
{
	if (spy->next - spy->first < spy->capacity)
		return;
	if (spy->capacity >= SPY_MAX_WAITING) {
		release_first(spy);
		return;
	}
	/* With both halves alike, each line is where the larger modulus looks for it. */
	spy->lines = xreallocarray(spy->lines, 2 * spy->capacity, sizeof(*spy->lines));
	memcpy(spy->lines + spy->capacity, spy->lines, spy->capacity * sizeof(*spy->lines));
	spy->capacity *= 2;
}

static struct spy_line *add_line(struct spy *spy, const struct trace_record *record,
				 enum spy_type type)
{
	const struct adoption *adoption = map_get(&spy->adoptions, record->task->serial);
	struct spy_line *line;

	make_room(spy);
	line = line_at(spy, spy->next++);
	*line = (struct spy_line){
		.time = record->time,
		.index = spy->records,
		.process = party_of_task(spy->trace, record->task, record->time),
		.tid = record->task->tid,
		.cpu = record->cpu,
		.type = type,
	};
	/* A gap may hide a later adoption. */
	if (adoption && (adoption->time > spy->messages.lost_until || type == SPY_ADOPT)) {
		line->voucher_known = true;
		line->thread_voucher = adoption->voucher;
		line->voucher_guessed = adoption->guessed;
	}
	return line;
}

static void set_text(struct spy_line *line, const void *text, size_t size)
{
	if (size) {
		line->text_size = MIN(size, ETAP_MAX_PAYLOAD);
		line->text = memcpy(xmalloc(line->text_size), text, line->text_size);
	}
}

static void set_peer(struct spy *spy, struct spy_line *line, uint32_t key)
{
	const struct trace_task *task = trace_task(spy->trace, key, line->time);

	line->peer = party_of_task(spy->trace, task, line->time);
	line->peer_tid = task->tid;
}

static struct spy_line *add_message(struct spy *spy, const struct trace_record *record,
				    enum spy_type type)
{
	const struct etap_ev_message *event = record->data;
	struct spy_line *line = add_line(spy, record, type);
	struct trace_bytes payload = trace_slice(record, event->payload);

	line->message.id = event->id;
	line->message.voucher = event->voucher;
	line->message.channel = event->channel;
	line->message.delivery = NO_DELIVERY;
	line->message.bytes = event->bytes;
	line->message.flags = event->flags;
	line->message.signal = event->signal;
	line->message.end = event->end;
	set_text(line, payload.data, MIN(payload.size, ETAP_MAX_MESSAGE_PAYLOAD));
	return line;
}

/* The line of the send with this note, if that has not been given out. */
static struct spy_line *waiting_send(const struct spy *spy, uint64_t note)
{
	struct spy_line *line = line_at(spy, note / 2);

	return note / 2 >= spy->first && line->state & WAITING ? line : NULL;
}

/* A piece that a read took along with the one before it gets no receipt of its own. */
static void on_done(void *context, const struct message *message)
{
	struct spy_line *send = waiting_send(context, message->note);

	if (send && (message->unsent || (message->bytes && !message->pending.unread))) {
		send->peer = message->receiver;
		send->message.unsent = message->unsent;
		send->state &= ~WAITING;
	}
}

static void on_send(struct spy *spy, const struct trace_record *record)
{
	struct message *message = messages_send(&spy->messages, record);
	struct spy_line *line = add_message(spy, record, SPY_SEND);

	line->process = message->sender;
	line->peer = message->receiver;
	line->message.channel_type = message->type;
	if (message->sender.kind == PARTY_KERNEL) {
		line->tid = 0;
		line->thread_voucher = 0;
		line->voucher_known = line->voucher_guessed = false;
	}
	line->state = WAITING | (line->thread_voucher ? STATE_ADOPTED : 0);
	message->note = 2 * (spy->next - 1) + (line->thread_voucher ? NOTE_ADOPTED : 0);
}

static void on_recv(struct spy *spy, const struct trace_record *record)
{
	struct spy_line *line = add_message(spy, record, SPY_RECV), *send;
	struct receipt receipt;

	messages_receive(&spy->messages, record, &receipt);
	line->peer = receipt.sender;
	line->message.delivery = receipt.delivery;
	line->message.channel_type = receipt.type;
	if (!receipt.message)
		return;
	line->state = receipt.message->note & NOTE_ADOPTED ? STATE_ADOPTED : 0;
	line->message.flags |= receipt.message->flags & ETAP_IPC_IMPORTANCE;
	send = waiting_send(spy, receipt.message->note);
	if (send) {
		send->peer = receipt.receiver;
		send->peer_tid = line->tid;
		send->message.flags |= line->message.flags & ETAP_IPC_IMPORTANCE;
		send->state &= ~WAITING;
	}
}

static void on_adopt(struct spy *spy, const struct trace_record *record)
{
	const struct etap_ev_adopt *adopt = record->data;
	char name[ETAP_VOUCHER_NAME_SIZE];
	struct adoption *adoption;
	struct spy_line *line;

	adoption = xmap_ensure(&spy->adoptions, record->task->serial, sizeof(*adoption));
	*adoption =
		(struct adoption){ adopt->voucher, record->time, adopt->flags & ETAP_ADOPT_GUESS };
	line = add_line(spy, record, SPY_ADOPT);
	line->adopt_flags = adopt->flags;
	if (voucher_name(spy->trace, adopt->voucher, record->time, name))
		set_text(line, name, strlen(name));
	/* All unnamed threads have serial 0. */
	if (!record->task->serial)
		free(map_take(&spy->adoptions, 0));
}

static void on_priority(struct spy *spy, const struct trace_record *record)
{
	const struct etap_ev_impdelv *impdelv = record->data;
	const struct etap_ev_boost *boost = record->data;
	const struct trace_task *donor;
	struct spy_line *line;

	if (record->id == ETAP_EV_IPC_IMPDELV) {
		line = add_line(spy, record, SPY_IMPDELV);
		set_peer(spy, line, impdelv->donor);
		line->boost.id = impdelv->id;
		line->boost.old_prio = impdelv->prio == UINT8_MAX ? -1 : impdelv->prio;
		line->boost.prio = impdelv->donor_prio == UINT8_MAX ? -1 : impdelv->donor_prio;
		return;
	}
	line = add_line(spy, record, boost->prio < boost->old_prio ? SPY_BOOST : SPY_UNBOOST);
	set_peer(spy, line, boost->target);
	donor = trace_task(spy->trace, boost->donor, record->time);
	line->boost.donor = party_of_task(spy->trace, donor, record->time);
	line->boost.donor_tid = donor->tid;
	line->boost.old_prio = boost->old_prio;
	line->boost.prio = boost->prio;
	line->boost.inherited = boost->cause == ETAP_BOOST_INHERITED;
}

static void on_lifecycle(struct spy *spy, const struct trace_record *record)
{
	const struct etap_ev_fork *fork = record->data;
	const struct etap_ev_exec *exec = record->data;
	const struct etap_ev_exit *exit = record->data;
	enum spy_level level = spy->options.lifecycle;
	struct trace_bytes path;

	if (level == SPY_NONE || (level == SPY_USER && record->task->flags & ETAP_THREAD_KERNEL))
		return;
	if (record->id == ETAP_EV_TASK_FORK) {
		set_peer(spy, add_line(spy, record, fork->thread ? SPY_THREAD_CREATE : SPY_FORK),
			 fork->child);
	} else if (record->id == ETAP_EV_TASK_EXEC) {
		path = trace_slice(record, exec->path);
		set_text(add_line(spy, record, SPY_EXEC), path.data, path.size);
	} else {
		add_line(spy, record, exit->last ? SPY_EXIT : SPY_THREAD_EXIT)->exit = *exit;
	}
}

static void on_state(struct spy *spy, const struct trace_record *record, enum spy_type type,
		     uint32_t key, uint32_t count)
{
	struct spy_line *line = add_line(spy, record, type);

	set_peer(spy, line, key);
	line->count = count;
}

struct spy *spy_new(struct trace *trace, const struct spy_options *options)
{
	struct spy *spy = xcalloc(1, sizeof(*spy));

	spy->trace = trace;
	messages_start(&spy->messages, trace, on_done, spy);
	spy->options = *options;
	spy->first = spy->next = 1;
	spy->capacity = 64;
	spy->lines = xcalloc(spy->capacity, sizeof(*spy->lines));
	return spy;
}

static void on_loss(struct spy *spy, const struct trace_record *record)
{
	struct trace_ev_missed loss;

	if (trace_record_loss(record, &loss) && loss.count)
		add_line(spy, record, SPY_LOST)->lost = loss;
}

void spy_feed(struct spy *spy, const struct trace_record *record)
{
	const struct etap_ev_importance *importance = record->data;
	const struct etap_ev_background *background = record->data;
	bool messages = spy->options.messages != SPY_NONE;

	spy_idle(spy, record->time);
	switch (record->id) {
	case ETAP_EV_IPC_SEND:
		if (messages)
			on_send(spy, record);
		break;
	case ETAP_EV_IPC_RECV:
		if (messages)
			on_recv(spy, record);
		break;
	case ETAP_EV_IPC_UNSENT:
		messages_unsend(&spy->messages, record);
		break;
	case ETAP_EV_IPC_ADOPT:
		on_adopt(spy, record);
		break;
	case ETAP_EV_IPC_IMPDELV:
	case ETAP_EV_IPC_BOOST:
		on_priority(spy, record);
		break;
	case ETAP_EV_IPC_IMPORTANCE:
		on_state(spy, record, SPY_IMPORTANCE, importance->process, importance->count);
		break;
	case ETAP_EV_IPC_BACKGROUND:
		on_state(spy, record, SPY_BACKGROUND, background->target, background->on != 0);
		break;
	case ETAP_EV_TASK_FORK:
	case ETAP_EV_TASK_EXEC:
		on_lifecycle(spy, record);
		break;
	case ETAP_EV_TASK_EXIT:
		on_lifecycle(spy, record);
		free(map_take(&spy->adoptions, record->task->serial));
		break;
	case ETAP_EV_LOST:
		messages_lose(&spy->messages, record);
		on_loss(spy, record);
		break;
	case ETAP_EV_IPC_LOST:
	case TRACE_EV_MISSED:
		on_loss(spy, record);
		break;
	}
	spy->records++;
}

const struct spy_counts *spy_counts(const struct spy *spy)
{
	return &spy->counts;
}

struct spy_counts spy_finish(struct spy *spy)
{
	struct spy_counts counts;

	messages_finish(&spy->messages);
	while (spy->first < spy->next)
		release_first(spy);
	counts = spy->counts;
	counts.forgotten = spy->messages.forgotten;
	map_free_with(&spy->adoptions, free);
	free(spy->lines);
	free(spy);
	return counts;
}
