// SPDX-License-Identifier: MIT
/* etap_probe(): an id and some bytes, as the event user.probe. */
#include <errno.h>
#include <string.h>

#include <etap/events.h>
#define ETAP_NO_INLINE
#include <mach/etap.h>

#include "stage.h"

kern_return_t etap_probe_record(int event_id, size_t data_size, const void *data);

/* The first word is a struct etap_ev_probe. */
ETAP_ALWAYS_INLINE void fill(uint64_t *payload, int event_id, uint32_t size, const void *data)
{
	payload[(size + 7) / 8] = 0;
	payload[0] = (uint32_t)event_id | (uint64_t)sizeof(struct etap_ev_probe) << 32 |
		     (uint64_t)size << 48;
	if (size - 8 <= 8) {
		memcpy(payload + 1, data, 8);
		memcpy((char *)payload + size, (const char *)data + size - 8, 8);
	} else if (size) {
		memcpy(payload + 1, data, size);
	}
}

static __attribute__((noinline)) kern_return_t probe_slowly(int event_id, size_t size,
							    const void *data)
{
	const uint32_t words = 1 + ((uint32_t)size + 7) / 8;
	uint64_t payload[1 + ETAP_DATA_SIZE / 8];
	struct etap_claim claim;
	int error;

	if (size > ETAP_DATA_SIZE || (size && !data))
		return KERN_INVALID_ARGUMENT;
	if (etap_device_attach())
		return KERN_FAILURE;
	if (!__atomic_load_n(&etap_statuses[ETAP_EV_USER_PROBE], __ATOMIC_RELAXED))
		return KERN_NO_ACCESS;
	if (etap_claim_slow(&claim, ETAP_HEADER(ETAP_EV_USER_PROBE, words))) {
		fill(claim.payload, event_id, (uint32_t)size, data);
		etap_publish(&claim);
		return KERN_SUCCESS;
	}
	fill(payload, event_id, (uint32_t)size, data);
	error = etap_device_probe(ETAP_EV_USER_PROBE, payload, words * 8);
	if (error)
		return error == -ENODATA ? KERN_NO_ACCESS : KERN_FAILURE;
	return KERN_SUCCESS;
}

ETAP_ALWAYS_INLINE kern_return_t record(int event_id, size_t data_size, const void *data,
					uint32_t words)
{
	const uint32_t header = ETAP_HEADER(ETAP_EV_USER_PROBE, words);
	const uint32_t size = ETAP_RECORD_SIZE(words);
	struct etap_claim claim;

	if (unlikely(!etap_claim_fast(&claim, &header, &size)))
		return probe_slowly(event_id, data_size, data);
	etap_stamp_claim(&claim);
	fill(claim.payload, event_id, (uint32_t)data_size, data);
	etap_publish(&claim);
	return KERN_SUCCESS;
}

static __attribute__((noinline)) kern_return_t record_any(int event_id, size_t size,
							  const void *data)
{
	if (unlikely(size > ETAP_DATA_SIZE || (!data && size)))
		return KERN_INVALID_ARGUMENT;
	return record(event_id, size, data, 1 + ((uint32_t)size + 7) / 8);
}

/*
 * The caller has seen the event's status set, which it also is before the first connection. Mach's
 * own size, 16 bytes, needs no call to memcpy() and so no saved registers.
 */
kern_return_t etap_probe_record(int event_id, size_t data_size, const void *data)
{
	if (data_size == 16 && data)
		return record(event_id, 16, data, 3);
	return record_any(event_id, data_size, data);
}

kern_return_t etap_probe(int event_id, size_t data_size, const void *data)
{
	const unsigned char *const statuses = __atomic_load_n(&etap_statuses, __ATOMIC_ACQUIRE);

	if (statuses && __atomic_load_n(&statuses[ETAP_EV_USER_PROBE], __ATOMIC_RELAXED))
		return etap_probe_record(event_id, data_size, data);
	return probe_slowly(event_id, data_size, data);
}
