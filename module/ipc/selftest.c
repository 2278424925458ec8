// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends a message through each kind of channel, from a kernel thread to itself. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/in.h>
#include <linux/kthread.h>
#include <linux/pipe_fs_i.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>
#include <net/sock.h>

#include "compat/unix.h"
#include "failure.h"
#include "parts.h"

#define PATIENCE (HZ / 2)

enum verdict {
	COULD_NOT_RUN,
	PAIRED,
	NOT_PAIRED,
	NOT_ENDED,
	MISREAD
};

struct test {
	enum verdict (*body)(void);
	enum verdict verdict;
	struct completion done;
};

u32 etap_ipc_tested;

const struct task_struct *etap_tester __read_mostly;
struct etap_ev_position etap_tester_send, etap_tester_read;

/* Whether, since the last verdict, the thread has read the start of the message that it sent last. */
static enum verdict judge(void)
{
	const struct etap_ev_position *send = &etap_tester_send, read = etap_tester_read;
	bool has_state;

	preempt_disable();
	has_state = etap_actor();
	preempt_enable();
	etap_tester_read = (struct etap_ev_position){};
	if (!has_state)
		return COULD_NOT_RUN;
	if (!send->id || (send->flags & ETAP_IPC_PART) || read.channel != send->channel)
		return NOT_PAIRED;
	if (read.flags & ETAP_POSITION_NUMBERED)
		return read.id == send->id ? PAIRED : NOT_PAIRED;
	/* A read looks like more of the one before if its start goes unseen. */
	if (read.flags & ETAP_IPC_SAME_READ)
		return NOT_PAIRED;
	return read.bytes && read.position == send->position ? PAIRED : NOT_PAIRED;
}

static bool transfer(ssize_t (*call)(struct kiocb *, struct iov_iter *), struct file *file,
		     unsigned int direction)
{
	char byte = 0;
	const struct kvec vector = { &byte, 1 };
	struct iov_iter iter;
	struct kiocb kiocb;

	init_sync_kiocb(&kiocb, file);
	iov_iter_kvec(&iter, direction, &vector, 1, 1);
	return call(&kiocb, &iter) == 1;
}

/* 0 if the pipe has no channel. Only the address is used, so the pipe may be gone. */
static u64 channel_id(const struct pipe_inode_info *pipe)
{
	const struct etap_channel_key key = { .first = (unsigned long)&pipe->mutex,
					      .part = ETAP_IPC_PIPES };
	const struct etap_channel *channel;
	u64 id;

	preempt_disable();
	channel = etap_channel_find(key);
	id = channel ? channel->id : 0;
	preempt_enable();
	return id;
}

/* A channel that outlived its pipe would take any later mutex at that address for a pipe's. */
static enum verdict use_and_close(struct inode *inode, struct file *file)
{
	const struct pipe_inode_info *pipe = file->private_data;
	const bool used = transfer(inode->i_fop->write_iter, file, WRITE) &&
			  transfer(inode->i_fop->read_iter, file, READ);
	const enum verdict verdict = used ? judge() : COULD_NOT_RUN;
	const u64 id = channel_id(pipe);

	inode->i_fop->release(inode, file);
	return id && channel_id(pipe) == id ? NOT_ENDED : verdict;
}

/* No export makes a pipe, but any inode can be a FIFO. */
static enum verdict try_pipe(void)
{
	static const struct file_operations none;
	struct file *file = anon_inode_getfile("[etap]", &none, NULL, O_RDWR | O_NONBLOCK);
	enum verdict verdict = COULD_NOT_RUN;
	struct inode *inode;

	if (IS_ERR(file))
		return verdict;
	inode = new_inode(file_inode(file)->i_sb);
	if (inode) {
		init_special_inode(inode, S_IFIFO, 0);
		if (!inode->i_fop->open(inode, file))
			verdict = use_and_close(inode, file);
		iput(inode);
	}
	__fput_sync(file);
	return verdict;
}

static bool receive(struct socket *socket, int flags)
{
	char byte;
	struct kvec vector = { &byte, 1 };
	struct msghdr header = {};

	socket->sk->sk_rcvtimeo = PATIENCE;
	return kernel_recvmsg(socket, &header, &vector, 1, 1, flags) == 1;
}

/* A peek must not count as a receive. */
static enum verdict exchange(struct socket *from, struct socket *to)
{
	struct msghdr header = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	char byte = 0;
	struct kvec vector = { &byte, 1 };

	if (kernel_sendmsg(from, &header, &vector, 1, 1) != 1 || !receive(to, MSG_PEEK))
		return COULD_NOT_RUN;
	if (judge() == PAIRED)
		return NOT_PAIRED;
	return receive(to, 0) ? judge() : COULD_NOT_RUN;
}

static enum verdict over_loopback(struct socket *client, struct socket *server)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const bool stream = server->type == SOCK_STREAM;
	struct socket *accepted;
	enum verdict verdict;

	client->sk->sk_sndtimeo = PATIENCE;
	server->sk->sk_rcvtimeo = PATIENCE;
	/* With the loopback device down, the default route would take this off the machine. */
	if (!(init_net.loopback_dev->flags & IFF_UP) ||
	    kernel_bind(server, (void *)&address, sizeof(address)) ||
	    kernel_getsockname(server, (void *)&address) < 0 ||
	    (stream && kernel_listen(server, 1)) ||
	    kernel_connect(client, (void *)&address, sizeof(address), 0))
		return COULD_NOT_RUN;
	if (!stream)
		return exchange(client, server);
	if (kernel_accept(server, &accepted, 0))
		return COULD_NOT_RUN;
	/* The second shows that the first was seen to end. */
	verdict = exchange(client, accepted);
	if (verdict == PAIRED)
		verdict = exchange(client, accepted);
	sock_no_linger(client->sk);
	sock_no_linger(accepted->sk);
	sock_release(accepted);
	return verdict;
}

/* Reads one byte of two, to see that the kernel counts it where the hooks look. */
static enum verdict read_part(struct socket *from, struct socket *to)
{
	struct msghdr header = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	char bytes[2] = {};
	struct kvec vector = { bytes, sizeof(bytes) };
	const struct sk_buff *rest;

	if (kernel_sendmsg(from, &header, &vector, 1, sizeof(bytes)) != sizeof(bytes) ||
	    !receive(to, 0))
		return COULD_NOT_RUN;
	rest = skb_peek(&to->sk->sk_receive_queue);
	return rest && etap_unix_consumed(rest) == 1 ? judge() : MISREAD;
}

static enum verdict over_pair(struct socket *one, struct socket *other)
{
	const enum verdict verdict =
		one->ops->socketpair(one, other) ? COULD_NOT_RUN : exchange(one, other);

	return verdict == PAIRED && one->type == SOCK_STREAM ? read_part(one, other) : verdict;
}

static enum verdict try_sockets(int family, int type)
{
	enum verdict verdict = COULD_NOT_RUN;
	struct socket *one, *other;

	if (sock_create_kern(&init_net, family, type, 0, &one))
		return verdict;
	if (!sock_create_kern(&init_net, family, type, 0, &other)) {
		verdict = family == AF_INET ? over_loopback(one, other) : over_pair(one, other);
		sock_release(other);
	}
	sock_release(one);
	return verdict;
}

static enum verdict try_unix(void)
{
	const enum verdict verdict = try_sockets(AF_UNIX, SOCK_STREAM);

	return verdict == PAIRED ? try_sockets(AF_UNIX, SOCK_DGRAM) : verdict;
}

static enum verdict try_tcp(void)
{
	return try_sockets(AF_INET, SOCK_STREAM);
}

static enum verdict try_udp(void)
{
	return try_sockets(AF_INET, SOCK_DGRAM);
}

static enum verdict try_signal(void)
{
	allow_signal(SIGUSR1);
	if (send_sig(SIGUSR1, current, 0) || kernel_dequeue_signal() != SIGUSR1)
		return COULD_NOT_RUN;
	return judge();
}

static int tester(void *data)
{
	struct test *test = data;

	etap_tester_send = (struct etap_ev_position){};
	etap_tester_read = (struct etap_ev_position){};
	WRITE_ONCE(etap_tester, current);
	test->verdict = test->body();
	WRITE_ONCE(etap_tester, NULL);
	complete(&test->done);
	return 0;
}

static int run(enum etap_ipc_part part, const char *name, enum verdict (*body)(void))
{
	static const char *const faults[] = {
		[NOT_PAIRED] = "a message was not paired",
		[NOT_ENDED] = "a channel outlived its close",
		[MISREAD] = "a partial read was miscounted",
	};
	struct test test = { .body = body, .done = COMPLETION_INITIALIZER_ONSTACK(test.done) };
	struct task_struct *task;

	if (etap_ipc_tested & BIT(part))
		return 0;
	task = kthread_create(tester, &test, "etap-test");
	if (IS_ERR(task))
		return 0;
	get_task_struct(task);
	wake_up_process(task);
	wait_for_completion(&test.done);
	kthread_stop(task);
	put_task_struct(task);
	if (test.verdict == PAIRED)
		etap_ipc_tested |= BIT(part);
	return faults[test.verdict] ?
		       etap_failure("in the test of %s, %s", name, faults[test.verdict]) :
		       0;
}

int etap_test_pipes(void)
{
	return run(ETAP_IPC_PIPES, "pipes", try_pipe);
}

int etap_test_unix(void)
{
	return run(ETAP_IPC_UNIX, "unix sockets", try_unix);
}

int etap_test_tcp(void)
{
	return run(ETAP_IPC_TCP, "TCP", try_tcp);
}

int etap_test_udp(void)
{
	return run(ETAP_IPC_UDP, "UDP", try_udp);
}

int etap_test_signals(void)
{
	return run(ETAP_IPC_SIGNALS, "signals", try_signal);
}
