// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Who wants payloads. They are written only while the buffers are closed to all but root. */
#include <linux/capability.h>
#include <linux/slab.h>

#include "buffer.h"
#include "ipc.h"
#include "message.h"

struct payload_wish {
	struct list_head link;
	const struct file *file;
	u32 bytes;
};

u32 etap_payload_bytes __read_mostly;

static DEFINE_MUTEX(wishes_lock);
static LIST_HEAD(wishes);

static struct payload_wish *wish_of(const struct file *file)
{
	struct payload_wish *wish;

	list_for_each_entry(wish, &wishes, link)
		if (wish->file == file)
			return wish;
	return NULL;
}

static void apply(void)
{
	const struct payload_wish *wish;
	u32 bytes = 0;

	list_for_each_entry(wish, &wishes, link)
		bytes = max(bytes, wish->bytes);
	WRITE_ONCE(etap_payload_bytes, bytes);
}

void etap_payload_release(const struct file *file)
{
	struct payload_wish *wish;

	mutex_lock(&wishes_lock);
	wish = wish_of(file);
	if (wish) {
		list_del(&wish->link);
		kfree(wish);
		apply();
		/*
		 * A CPU changes buffers in an interrupt, and reads the size and writes its record
		 * with interrupts off. If there is no memory for new ones, the old stay closed.
		 */
		if (list_empty(&wishes))
			etap_buffers_set_secret(false);
	}
	mutex_unlock(&wishes_lock);
}

static int add_wish(const struct file *file, u32 bytes)
{
	struct payload_wish *wish = wish_of(file);
	int error;

	if (!wish) {
		wish = kzalloc(sizeof(*wish), GFP_KERNEL);
		if (!wish)
			return -ENOMEM;
		error = list_empty(&wishes) ? etap_buffers_set_secret(true) : 0;
		if (error) {
			kfree(wish);
			return error;
		}
		wish->file = file;
		list_add(&wish->link, &wishes);
	}
	wish->bytes = bytes;
	apply();
	return 0;
}

long etap_payload_ioctl(struct file *file, void *arg)
{
	const struct etap_ioc_ipc_payload *call = arg;
	int error;

	if (call->reserved || call->bytes > ETAP_MAX_MESSAGE_PAYLOAD)
		return -EINVAL;
	if (!call->bytes) {
		etap_payload_release(file);
		return 0;
	}
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	mutex_lock(&wishes_lock);
	error = add_wish(file, call->bytes);
	mutex_unlock(&wishes_lock);
	return error;
}
