// SPDX-License-Identifier: MIT
/* Chooses between the module and BPF. */
#include "trace/producers/choice.h"

#include <stdlib.h>
#include <unistd.h>

#include <etap/ioctl.h>

#include "trace/producers/bpf/programs.h"

static const char *const names[] = {
	[PRODUCER_AUTO] = "auto",
	[PRODUCER_MODULE] = "module",
	[PRODUCER_BPF] = "bpf",
};

static enum producer asked_for;
static bool was_chosen;

static int find(const char *name)
{
	int producer = PRODUCER_BPF;

	while (producer >= 0 && strcmp(name, names[producer]) != 0)
		producer--;
	return producer;
}

bool producer_is_known(const char *name)
{
	return find(name) >= 0;
}

bool producer_choose(const char *name)
{
	if (!producer_is_known(name))
		return false;
	asked_for = find(name);
	was_chosen = true;
	return true;
}

enum producer producer_asked_for(void)
{
	if (!was_chosen)
		producer_choose(getenv(PRODUCER_VARIABLE) ?: "");
	return asked_for;
}

enum producer producer_chosen(void)
{
	enum trace_obstacle obstacle;

	if (producer_asked_for() != PRODUCER_AUTO)
		return asked_for;
	if (!access("/sys/module/etap", F_OK) || !access(ETAP_CONTROL_DEVICE, F_OK))
		return PRODUCER_MODULE;
	return hook_programs_blocked(&obstacle) ? PRODUCER_MODULE : PRODUCER_BPF;
}

const char *producer_name(enum producer producer)
{
	return names[producer];
}
