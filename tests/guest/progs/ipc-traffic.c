// SPDX-License-Identifier: MIT
/*
 * Two writers and two readers on one channel: ipc-traffic CHANNEL SEND READ COUNT FOLDER.
 * Each message is filled with a byte that follows from its number, which is also its voucher, and
 * each reader logs the bytes that it really got. Traffic trickles until the file "go" exists.
 * Each writer logs its numbers and sizes. A CHANNEL that ends in -alone has one writer and one reader.
 * With NUMBERS_AS_PROBES set, a probe gives each number, and there are no vouchers.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <etap.h>
#include <mach/etap.h>

#define VALUES 251
#define REGION 8192
#define LARGEST 300000
#define AFTER_GO 1000000
#define WINDOW 8

static const char *channel, *send_by, *read_by, *folder;
static int out, in, table_fd;
static unsigned char *table;
static unsigned long count, seed;
static bool stream, windowed, numbers_as_probes;
static sem_t window;
static atomic_ulong bytes_sent, bytes_read;
static FILE *reader_logs[2], *writer_logs[2];
static long parties;

static bool is(const char *word, const char *prefix)
{
	return !strncmp(word, prefix, strlen(prefix));
}

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s %s %s: %s", channel, send_by, read_by, what);
	return result;
}

/* The server's socket of a "-ns" channel is made in the namespace "peer". */
static void open_inet(int type)
{
	const bool six = strchr(channel, '6'), away = strstr(channel, "-ns");
	const int home = open("/proc/self/ns/net", O_RDONLY);
	struct sockaddr_in6 address6 = { .sin6_family = AF_INET6, .sin6_addr = in6addr_loopback };
	struct sockaddr_in address4 = { .sin_family = AF_INET };
	struct sockaddr *address = six ? (void *)&address6 : (void *)&address4;
	socklen_t size = six ? sizeof(address6) : sizeof(address4);

	inet_pton(AF_INET, away ? "10.99.0.2" : "127.0.0.1", &address4.sin_addr);
	if (away)
		must(setns(open("/run/netns/peer", O_RDONLY), CLONE_NEWNET), "setns");
	in = (int)must(socket(address->sa_family, type, 0), "socket");
	must(setns(home, CLONE_NEWNET), "setns");
	out = (int)must(socket(address->sa_family, type, 0), "socket");
	must(bind(in, address, size), "bind");
	must(getsockname(in, address, &size), "getsockname");
	if (type == SOCK_STREAM)
		must(listen(in, six ? 0 : 1), "listen");
	must(connect(out, address, size), "connect");
	if (type == SOCK_STREAM)
		in = (int)must(accept(in, NULL, NULL), "accept");
}

static void open_channel(void)
{
	struct mq_attr attributes = { .mq_maxmsg = 10, .mq_msgsize = REGION };
	char name[32];
	int ends[2];

	snprintf(name, sizeof(name), "/traffic%d", getpid());
	stream = is(channel, "pipe") || is(channel, "fifo") || is(channel, "tcp") ||
		 !strcmp(channel, "unix");
	windowed = is(channel, "udp") || is(channel, "signal");
	if (is(channel, "pipe") || is(channel, "unix")) {
		const int type = strstr(channel, "dgram") ? SOCK_DGRAM : SOCK_SEQPACKET;

		must(is(channel, "pipe") ?
			     pipe(ends) :
			     socketpair(AF_UNIX, stream ? SOCK_STREAM : type, 0, ends),
		     "pair");
		in = ends[0];
		out = ends[1];
	} else if (is(channel, "fifo")) {
		must(mkfifo(name + 1, 0600), "mkfifo");
		in = out = (int)must(open(name + 1, O_RDWR), "open");
	} else if (is(channel, "posix")) {
		in = out = (int)must(mq_open(name, O_RDWR | O_CREAT, 0600, &attributes), "mq_open");
		mq_unlink(name);
	} else if (is(channel, "sysv")) {
		in = out = (int)must(msgget(IPC_PRIVATE, 0600), "msgget");
	} else if (!is(channel, "signal")) {
		open_inet(stream ? SOCK_STREAM : SOCK_DGRAM);
	}
}

struct buffer {
	long type;
	unsigned char text[LARGEST];
	int relay[2];
	unsigned int random;
	long index;
};

static long send_some(struct buffer *buffer, int value, size_t size)
{
	struct iovec halves[] = { { buffer->text, size / 2 }, { buffer->text, size - size / 2 } };
	struct msghdr header = { .msg_iov = halves, .msg_iovlen = 2 };
	off_t offset = (off_t)value * REGION;

	if (is(channel, "signal"))
		return sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_int = value }) ?: 1;
	if (is(channel, "posix"))
		return mq_send(out, (char *)buffer->text, size, value % 3) ?: (long)size;
	if (is(channel, "sysv"))
		return msgsnd(out, buffer, size, 0) ?: (long)size;
	if (is(send_by, "writev"))
		return writev(out, halves, 2);
	if (is(send_by, "sendmsg"))
		return sendmsg(out, &header, 0);
	if (is(send_by, "sendfile"))
		return sendfile(out, table_fd, &offset, size);
	if (is(send_by, "vmsplice"))
		return vmsplice(out, &(struct iovec){ table + offset, size }, 1, 0);
	if (!is(send_by, "splice"))
		return write(out, buffer->text, size);
	must(write(buffer->relay[1], buffer->text, size), "write");
	for (size_t left = size; left;)
		left -= must(splice(buffer->relay[0], NULL, out, NULL, left, 0), "splice");
	return (long)size;
}

static long read_some(struct buffer *buffer, size_t size)
{
	struct iovec halves[] = { { buffer->text, size / 2 },
				  { buffer->text + size / 2, size - size / 2 } };
	struct msghdr header = { .msg_iov = halves, .msg_iovlen = 2 };
	siginfo_t info;
	sigset_t set;

	if (is(channel, "signal")) {
		sigemptyset(&set);
		sigaddset(&set, SIGRTMIN);
		while (sigwaitinfo(&set, &info) < 0)
			continue;
		buffer->text[0] = info.si_value.sival_int;
		return 1;
	}
	if (is(channel, "posix"))
		return mq_receive(in, (char *)buffer->text, REGION, NULL);
	if (is(channel, "sysv")) {
		msgrcv(in, buffer, REGION, 0, MSG_COPY | IPC_NOWAIT);
		return msgrcv(in, buffer, REGION, 0, 0);
	}
	if (is(read_by, "peek"))
		must(recv(in, buffer->text, size, MSG_PEEK), "peek");
	if (is(read_by, "readv"))
		return readv(in, halves, 2);
	if (is(read_by, "recvmsg"))
		return recvmsg(in, &header, 0);
	if (!is(read_by, "splice"))
		return read(in, buffer->text, size);
	size = must(splice(in, NULL, buffer->relay[1], NULL, size, 0), "splice");
	return read(buffer->relay[0], buffer->text, size);
}

static struct buffer *start(const char *role, long index)
{
	struct buffer *buffer = calloc(1, sizeof(*buffer));
	char name[16];

	if (!buffer || pipe(buffer->relay))
		err(1, "buffer");
	buffer->type = 1;
	buffer->index = index;
	buffer->random = seed * 4 + index + (*role == 'w' ? 2 : 0);
	snprintf(name, sizeof(name), "%s%ld", role, index);
	pthread_setname_np(pthread_self(), name);
	return buffer;
}

static void send_message(struct buffer *buffer, unsigned long number)
{
	const bool copies = is(send_by, "write") || is(send_by, "sendmsg");
	const int value = (int)(number % VALUES), dice = rand_r(&buffer->random) % 400;
	size_t size = 1 + rand_r(&buffer->random) % (dice < 20 ? REGION / 2 : 100);

	if (!dice && stream && copies)
		size = LARGEST;
	if (is(channel, "signal"))
		size = 1;
	memset(buffer->text, value, size);
	while (windowed && sem_wait(&window))
		continue;
	if (numbers_as_probes)
		etap_probe((int)number, 0, NULL);
	else
		etap_voucher_adopt(number);
	fprintf(writer_logs[buffer->index], "%lu %zu\n", number, size);
	bytes_sent += size;
	while (size)
		size -= must(send_some(buffer, value, size), "send");
}

static void *writer(void *index)
{
	struct buffer *buffer = start("writer", (long)index);

	for (unsigned long number = 2 + (long)index; access("go", F_OK); number += 2) {
		send_message(buffer, number);
		usleep(200000);
	}
	for (unsigned long i = (long)index; i < count; i += parties)
		send_message(buffer, AFTER_GO + i);
	free(buffer);
	return NULL;
}

/* The log holds the length of each run of equal bytes, times 256, plus the byte. */
static void *reader(void *index)
{
	struct buffer *buffer = start("reader", (long)index);

	for (bool going = false;;) {
		const int dice = rand_r(&buffer->random) % 8;
		const size_t size = !stream || !dice ? 60000 : 2 + rand_r(&buffer->random) % 200;
		const long got = must(read_some(buffer, size), "read");

		for (long from = 0, to; from < got; from = to) {
			for (to = from; to < got && buffer->text[to] == buffer->text[from];)
				to++;
			fwrite(&(uint32_t){ (to - from) << 8 | buffer->text[from] }, 4, 1,
			       reader_logs[(long)index]);
		}
		bytes_read += got;
		sem_post(&window);
		going = going || !access("go", F_OK);
		if (!going)
			usleep(300000);
	}
	return NULL;
}

static void make_table(void)
{
	table_fd = (int)must(memfd_create("table", 0), "memfd_create");
	must(ftruncate(table_fd, (off_t)VALUES * REGION), "ftruncate");
	table = mmap(NULL, (size_t)VALUES * REGION, PROT_READ | PROT_WRITE, MAP_SHARED, table_fd,
		     0);
	for (size_t value = 0; value < VALUES; value++)
		memset(table + value * REGION, (int)value, REGION / 2);
}

static FILE *open_log(const char *role, long index)
{
	char path[4096];
	FILE *log;

	snprintf(path, sizeof(path), "%s/%s,%s,%s,%d,%s%ld", folder, channel, send_by, read_by,
		 getpid(), role, index);
	log = fopen(path, "w");
	if (!log)
		err(1, "%s", path);
	return log;
}

int main(int argc, char **argv)
{
	pthread_t writers[2], readers[2];
	sigset_t set;

	if (argc != 6)
		errx(2, "usage: ipc-traffic CHANNEL SEND READ COUNT FOLDER");
	channel = argv[1];
	send_by = argv[2];
	read_by = argv[3];
	count = strtoul(argv[4], NULL, 10);
	folder = argv[5];
	seed = strtoul(getenv("ETAP_TEST_SEED") ?: "1", NULL, 10);
	numbers_as_probes = getenv("NUMBERS_AS_PROBES");
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sem_init(&window, 0, WINDOW);
	open_channel();
	if (is(send_by, "sendfile") || is(send_by, "vmsplice"))
		make_table();
	parties = strstr(channel, "-alone") ? 1 : 2;
	for (long i = 0; i < parties; i++) {
		reader_logs[i] = open_log("reader", i);
		writer_logs[i] = open_log("writer", i);
		if (pthread_create(&writers[i], NULL, writer, (void *)i) ||
		    pthread_create(&readers[i], NULL, reader, (void *)i))
			errx(1, "cannot start a thread");
	}
	while (!bytes_read)
		usleep(20000);
	puts("flowing");
	fflush(stdout);
	for (long i = 0; i < parties; i++)
		pthread_join(writers[i], NULL);
	while (bytes_read != bytes_sent)
		usleep(20000);
	return 0;
}
