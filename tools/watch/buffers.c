// SPDX-License-Identifier: MIT
/* Claims a size for the buffers from the pace at which the busiest one fills. */
#include "watch/buffers.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include <etap/control.h>

#include "trace/clock.h"

/* The buffers are to hold the threshold twice, and this much more for a look that comes late. */
#define SPARE_NS (500 * NS_PER_MS)
/* They shrink only after this, and only to a quarter or less. */
#define SHRINK_AFTER (600 * NS_PER_S)
/* A peak fades by one part in this many each second. */
#define FADING 256
#define USUAL_SIZE (4UL << 20)
/* About half a second of a server that is as busy as can be. */
#define FIXED_SIZE (16UL << 20)

#define LEAST_WINDOW (40UL << 20)
#define WINDOW_PER_CPU (8UL << 20)
#define MOST_WINDOW (512UL << 20)
#define SHORTEST_PATIENCE (10 * NS_PER_MS)
#define LONGEST_PATIENCE (100 * NS_PER_MS)

static int claim(const struct buffers *buffers, uint64_t bytes)
{
	return etap_control_resize(lookback_control(buffers->lookback), bytes, ETAP_RESIZE_OWNED);
}

uint64_t buffers_fixed_size(const struct watch_rules *rules)
{
	const uint64_t share = rules->max_buffers / sysconf(_SC_NPROCESSORS_ONLN);

	return rules->buffer_size ?: MAX(MIN(share, FIXED_SIZE), USUAL_SIZE);
}

static bool can_resize(const struct buffers *buffers)
{
	return lookback_control(buffers->lookback);
}

int buffers_start(struct buffers *buffers, struct lookback *lookback,
		  const struct watch_rules *rules)
{
	int error;

	*buffers = (struct buffers){ .lookback = lookback, .rules = rules };
	error = rules->buffer_size && can_resize(buffers) ? claim(buffers, rules->buffer_size) : 0;
	return error ?: lookback_measure(lookback, &buffers->pace);
}

static uint64_t wanted_size(const struct buffers *buffers, uint64_t threshold)
{
	const uint64_t ms = (2 * MIN(threshold, 60 * NS_PER_S) + SPARE_NS) / NS_PER_MS;
	const uint64_t most = MIN(buffers->rules->max_buffers / MAX(buffers->pace.cpus, 1U),
				  (uint64_t)ETAP_MAX_BUFFER_SIZE);
	uint64_t size = USUAL_SIZE;

	while (size < buffers->peak * ms / 1000 && 2 * size <= most)
		size *= 2;
	return size;
}

int buffers_fit(struct buffers *buffers, uint64_t threshold, uint64_t now)
{
	int error = lookback_measure(buffers->lookback, &buffers->pace);
	uint64_t size;

	/* The buffers hold another tool's payloads for now. */
	if (error)
		return error == -EPERM ? 0 : error;
	buffers->peak = MAX(buffers->peak - buffers->peak / FADING, buffers->pace.bytes_per_second);
	size = wanted_size(buffers, threshold);
	if (buffers->rules->buffer_size || !can_resize(buffers) ||
	    (size == USUAL_SIZE && !buffers->resized_at))
		return 0;
	if (size <= buffers->pace.buffer_size &&
	    (size > buffers->pace.buffer_size / 4 || now - buffers->resized_at < SHRINK_AFTER))
		return 0;
	buffers->resized_at = now;
	error = claim(buffers, size == USUAL_SIZE ? 0 : size);
	if (error == -ENOMEM)
		buffers->peak /= 2;
	return error == -ENOMEM ? 0 : error;
}

/* The busiest CPU fills its buffer at least as fast as the mean one. */
void buffers_learn_from(struct buffers *buffers, const struct lookback_window *window)
{
	const uint64_t ms = (window->to - MIN(window->from, window->to)) / NS_PER_MS;

	if (ms >= SHORTEST_PATIENCE / NS_PER_MS && buffers->pace.cpus)
		buffers->peak = MAX(buffers->peak, window->bytes / buffers->pace.cpus * 1000 / ms);
}

uint64_t buffers_patience(const struct buffers *buffers)
{
	const uint64_t holds = buffers->pace.buffer_size * NS_PER_S / (buffers->peak + 1);

	return MAX(MIN(holds / 4, LONGEST_PATIENCE), SHORTEST_PATIENCE);
}

uint64_t buffers_window_bytes(const struct buffers *buffers)
{
	return MAX(MIN(buffers->pace.cpus * WINDOW_PER_CPU, MOST_WINDOW), LEAST_WINDOW);
}
