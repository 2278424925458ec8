/* SPDX-License-Identifier: MIT */
/* What the tools say about the choice between the module and BPF. */
#ifndef ETAP_CAPTURE_SOURCE_PRODUCER_H
#define ETAP_CAPTURE_SOURCE_PRODUCER_H

#include "trace/producers/choice.h"
#include "trace/trace.h"

static inline bool producer_is_bpf(void)
{
	return producer_chosen() == PRODUCER_BPF;
}

/* These say what is wrong and the remedy, and return 1. @error is from trace_open_live(). */
int producer_explain(int error);
/* For when BPF was chosen. */
int producer_lacks(const char *what);

/* Puts such an error into words, with its remedy. Returns false if it is about the module alone. */
bool producer_describe_bpf(char *text, size_t size, int error);

/* Once events are on: names in one line those that were asked for and need the module. */
void producer_note_left_out(const struct trace *trace);

#endif
