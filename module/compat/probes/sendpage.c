// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sockets have a sendpage operation, which 6.5 replaced with MSG_SPLICE_PAGES. */
#include <linux/net.h>

bool probe(const struct proto_ops *ops);

bool probe(const struct proto_ops *ops)
{
	return ops->sendpage;
}
