/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Putting an event's status into effect. All of it runs under etap_lock. */
#ifndef ETAP_STATUS_H
#define ETAP_STATUS_H

#include <linux/types.h>

/* Attaches or detaches what the row needs. After an error its status is what it was. */
int etap_status_set(unsigned int row, u8 status);
/* Ends a round of changes: waits for detached callbacks, and lets go of what nothing needs. */
void etap_status_settle(void);
/* Stops taking staged records of events that were turned off a while ago, or with now at all. */
void etap_status_expire(bool now);

#endif
