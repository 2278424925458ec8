// SPDX-License-Identifier: MIT
/* The marks of a request, in words. */
#include "print/why/marks.h"

/* Of an operation, a table shows so many bytes. */
#define BRIEF_OPERATION 60

void marks_operation(struct out *out, const char *operation, size_t most)
{
	const bool is_cut = strlen(operation) > most;

	out_text_n(out, operation, is_cut ? most - strlen("...") : strlen(operation));
	out_str(out, is_cut ? "..." : "");
}

void marks_operation_after(struct out *out, const char *operation)
{
	if (!operation)
		return;
	out_str(out, ": ");
	marks_operation(out, operation, BRIEF_OPERATION);
}

void marks_in_brief(struct out *out, const char *lead, const struct why_request *request)
{
	const char *const marks[] = {
		request->outcome != WHY_ANSWERED ? why_outcome_name(request->outcome) : NULL,
		request->operation.failed ? "failed" : NULL,
		request->began_earlier ? "began earlier" : NULL,
		request->start_unknown ? "start unknown" : NULL,
		request->streamed ? "stream" : NULL,
		request->multiplexed ? "multiplexed" : NULL,
		request->join.guess ? "join guessed" : NULL,
	};

	for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++) {
		if (marks[i]) {
			out_str(out, lead);
			out_str(out, marks[i]);
			lead = ", ";
		}
	}
}

static const char *outcome_in_full(const struct why_request *request)
{
	if (request->provisional)
		return "It has no reply yet, and will be shown again when it ends.\n";
	if (request->unfinished && request->kind == WHY_EXCHANGE)
		return "Its client was still waiting when the capture ended.\n";
	if (request->unfinished)
		return "It was still going on when the capture ended.\n";
	if (request->outcome == WHY_UNANSWERED)
		return "Its server hung up without a reply.\n";
	return request->outcome == WHY_ABANDONED ? "Its client gave up waiting.\n" : "";
}

void marks_in_full(struct out *out, const struct why_request *request)
{
	if (request->began_earlier)
		out_str(out, "It began before the capture did.\n");
	if (request->start_unknown)
		out_str(out, "Nothing shows when it was sent, so it is timed from its read.\n");
	out_str(out, outcome_in_full(request));
	if (request->operation.failed) {
		out_str(out, request->operation.status ? "It failed with " : "It failed");
		out_text(out, request->operation.status ?: "");
		out_str(out, ".\n");
	}
	if (request->streamed)
		out_printf(out, "It opened a stream, which went on for another %s.\n",
			   DURATION(request->streamed));
	if (request->join.guess)
		out_str(out, "Which of the server's requests it was is a guess.\n");
	if (request->multiplexed)
		out_str(out,
			"Calls overlap on its connection, so which reply was its own is a guess.\n");
}
