/* SPDX-License-Identifier: MIT */
/* The sections that only a recording's page has. @filtered: an option chose a part of it. */
#ifndef ETAP_EXPORT_REPORT_TABLES_H
#define ETAP_EXPORT_REPORT_TABLES_H

#include "analysis/locks/locks.h"
#include "analysis/messages/traffic.h"
#include "util/out.h"

#define PAGE_LOCKS 10
#define PAGE_NONE_IN_PART "None lies in the part of the recording that this page shows."

void page_traffic(struct out *out, const struct traffic *traffic, bool filtered);
void page_locks(struct out *out, const struct lock_report *report, bool filtered);

#endif
