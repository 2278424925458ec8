// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if a unix stream counts its queued bytes, which it does in place of skb_queue_tail(). */
#include <net/af_unix.h>

const size_t etap_probe = offsetof(struct unix_sock, inq_len);
