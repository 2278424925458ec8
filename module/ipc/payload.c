// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Who wants payloads. They are written only while the buffers are closed to all but root. */
#include <linux/capability.h>
#include <linux/slab.h>

#include "buffer.h"
#include "call.h"
#include "ipc.h"
#include "off.h"
#include "parts.h"

struct payload_subscription {
	struct list_head link;
	const struct file *file;
	u32 bytes;
};

u32 etap_payload_bytes __read_mostly;

static DEFINE_MUTEX(subscriptions_lock);
static LIST_HEAD(subscriptions);

static struct etap_hook payload_hooks = {
	.parts = ETAP_HOOKS(&etap_channel_hooks, &etap_tcp_buffer_hooks),
	.optional = true,
};

/* Without the threads' state, the channels' self-tests give no verdict, and ends get no owner. */
static int begin_payloads(void)
{
	int error;

	mutex_lock(&etap_lock);
	error = etap_threads_get();
	if (!error) {
		error = etap_hook_get(&payload_hooks);
		if (error)
			etap_threads_put();
	}
	etap_hooks_settle();
	mutex_unlock(&etap_lock);
	return error;
}

static void end_payloads(void)
{
	mutex_lock(&etap_lock);
	etap_hook_put(&payload_hooks);
	etap_hooks_settle();
	etap_threads_put();
	mutex_unlock(&etap_lock);
}

static struct payload_subscription *subscription_of(const struct file *file)
{
	struct payload_subscription *subscription;

	list_for_each_entry(subscription, &subscriptions, link)
		if (subscription->file == file)
			return subscription;
	return NULL;
}

static void apply(void)
{
	const struct payload_subscription *subscription;
	u32 bytes = 0;

	list_for_each_entry(subscription, &subscriptions, link)
		bytes = max(bytes, subscription->bytes);
	WRITE_ONCE(etap_payload_bytes, bytes);
	assign_bit(ETAP_EXTRA_PAYLOAD, &etap_ipc_extras, bytes);
}

static void end_subscription(struct payload_subscription *subscription)
{
	list_del(&subscription->link);
	kfree(subscription);
	apply();
	/*
	 * A CPU changes buffers in an interrupt, and reads the size and writes its record with
	 * interrupts off. If there is no memory for new ones, the old stay closed.
	 */
	if (list_empty(&subscriptions))
		etap_buffers_set_secret(false);
	end_payloads();
}

void etap_payload_release(const struct file *file)
{
	struct payload_subscription *subscription;

	mutex_lock(&subscriptions_lock);
	subscription = subscription_of(file);
	if (subscription)
		end_subscription(subscription);
	mutex_unlock(&subscriptions_lock);
}

void etap_payloads_end(void)
{
	struct payload_subscription *subscription, *next;

	mutex_lock(&subscriptions_lock);
	list_for_each_entry_safe(subscription, next, &subscriptions, link)
		end_subscription(subscription);
	mutex_unlock(&subscriptions_lock);
}

static int add_subscription(const struct file *file, u32 bytes)
{
	struct payload_subscription *subscription = subscription_of(file);
	int error;

	if (!subscription) {
		subscription = kzalloc(sizeof(*subscription), GFP_KERNEL);
		if (!subscription)
			return -ENOMEM;
		error = begin_payloads();
		if (!error && list_empty(&subscriptions)) {
			error = etap_buffers_set_secret(true);
			if (error)
				end_payloads();
		}
		if (error) {
			kfree(subscription);
			return error;
		}
		subscription->file = file;
		list_add(&subscription->link, &subscriptions);
	}
	subscription->bytes = bytes;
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
	mutex_lock(&subscriptions_lock);
	error = etap_is_off() ? -ESHUTDOWN : add_subscription(file, call->bytes);
	mutex_unlock(&subscriptions_lock);
	return error;
}
