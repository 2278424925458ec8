/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What an open descriptor of /dev/etap-ctl owns. It is the file's private_data. */
#ifndef ETAP_CONTROL_H
#define ETAP_CONTROL_H

#include "buffer.h"
#include "pin.h"
#include "name.h"
#include "subscription.h"

struct etap_client {
	struct etap_subscriptions subscriptions;
	struct etap_pin pin;
	struct etap_size_claim size;
	struct etap_name_reader names;
	unsigned int times_off; /* etap_times_off() when it was opened */
	int fills_seen; /* etap_fills at its last flush */
};

#endif
