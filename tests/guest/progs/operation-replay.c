// SPDX-License-Identifier: MIT
/*
 * operation-replay WAY:FILE...: has two processes say to each other what a capture holds, in the form of
 * tests/fuzz/conversation.h. Both are named after the number of their argument. WAY is tcp4, tcp6, unix,
 * udp4 or udp6; or far-client or far-server, where that end is no socket, and talks through the TUN device far0.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEAR 0xc6336401 /* 198.51.100.1 */
#define FAR 0xc6336402
#define MUST(call) ((call) < 0 ? err(1, "%s", #call) : (void)0)

static uint8_t calls[1 << 16];
static size_t calls_size;
static unsigned int turn;
static bool datagrams;

static struct {
	int tunnel;
	uint16_t port, near_port;
	uint32_t sent, received, taken;
} far;

struct packet {
	struct iphdr ip;
	struct tcphdr tcp;
	uint8_t data[8192];
};

static uint16_t checksum(const void *bytes, size_t size, uint32_t sum)
{
	for (size_t i = 0; i < size; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): bit fields */
		sum += ((const uint8_t *)bytes)[i] << (i % 2 ? 0 : 8);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return htons(~sum);
}

static void far_send(uint8_t flags, const uint8_t *data, size_t size)
{
	const size_t length = sizeof(struct tcphdr) + size;
	struct packet packet = {
		.ip = { .version = 4,
			.ihl = 5,
			.tot_len = htons(sizeof(packet.ip) + length),
			.ttl = 9,
			.protocol = IPPROTO_TCP,
			.saddr = htonl(FAR),
			.daddr = htonl(NEAR) },
		.tcp = { .th_sport = far.port,
			 .th_dport = far.near_port,
			 .th_seq = htonl(far.sent),
			 .th_ack = htonl(far.received),
			 .th_off = 5,
			 .th_flags = flags,
			 .th_win = 0xffff },
	};

	if (size)
		memcpy(packet.data, data, size);
	packet.ip.check = checksum(&packet.ip, sizeof(packet.ip), 0);
	packet.tcp.th_sum = checksum(&packet.tcp, length,
				     (NEAR >> 16) * 2 + (NEAR & 0xffff) + (FAR & 0xffff) +
					     IPPROTO_TCP + length);
	MUST(write(far.tunnel, &packet, sizeof(packet.ip) + length));
	far.sent += size + !!(flags & TH_SYN);
}

/* Takes the next segment of this connection, and returns its flags. */
static uint8_t far_receive(void)
{
	struct packet packet;

	do
		MUST(read(far.tunnel, &packet, sizeof(packet)));
	while (packet.ip.version != 4 || packet.ip.protocol != IPPROTO_TCP ||
	       packet.tcp.th_dport != far.port);
	if (packet.tcp.th_flags & TH_SYN) {
		far.near_port = packet.tcp.th_sport;
		far.taken = far.received = ntohl(packet.tcp.th_seq) + 1;
	} else if (ntohl(packet.tcp.th_seq) == far.received) {
		far.received +=
			ntohs(packet.ip.tot_len) - sizeof(packet.ip) - 4 * packet.tcp.th_off;
	}
	return packet.tcp.th_flags;
}

static void far_read(size_t size)
{
	for (far.taken += size; (int32_t)(far.received - far.taken) < 0;) {
		far_receive();
		far_send(TH_ACK, NULL, 0);
	}
}

/* Every other call has several buffers, of which one is empty. */
static void transfer(int fd, bool sends, uint8_t *data, size_t size)
{
	static uint8_t room[8192];

	for (size_t done = 0; done < size;) {
		uint8_t *at = sends ? data + done : room;
		const size_t left = size - done, first = datagrams ? left : left / 3;
		const struct iovec parts[] = { { at, first },
					       { at, 0 },
					       { at + first, left - first } };
		ssize_t moved;

		if (turn++ % 3)
			moved = sends ? write(fd, at, left) : read(fd, at, left);
		else
			moved = (sends ? writev : readv)(fd, parts, 3);
		if (moved <= 0)
			err(1, "a transfer");
		done += moved;
	}
}

/* @fd is -1 for the far end. A datagram of DNS has no length before it. */
static void talk(int fd, unsigned int side)
{
	const size_t skipped = datagrams ? 2 : 0;

	for (uint8_t *at = calls; at < calls + calls_size;) {
		const size_t size = at[1] | at[2] << 8;

		if (fd >= 0)
			transfer(fd, at[0] == side, at + 3 + skipped, size - skipped);
		else if (at[0] == side)
			far_send(TH_ACK | TH_PUSH, at + 3, size);
		else
			far_read(size);
		at += 3 + size;
	}
}

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
};

static union address address_of(const char *way, uint16_t port)
{
	union address address = { .v4 = { AF_INET, port, { htonl(INADDR_LOOPBACK) } } };

	if (!strncmp(way, "far", 3))
		address.v4.sin_addr.s_addr = htonl(strcmp(way, "far-server") ? NEAR : FAR);
	else if (way[3] == '6')
		address.v6 = (struct sockaddr_in6){ AF_INET6, port, 0, in6addr_loopback, 0 };
	else if (!strcmp(way, "unix"))
		address.local = (struct sockaddr_un){
			AF_UNIX, { 0, 'r', 'a' + ntohs(port) % 26, 'a' + ntohs(port) / 26 % 26 }
		};
	return address;
}

static socklen_t size_of(const union address *address)
{
	return address->any.sa_family == AF_UNIX ? sizeof(sa_family_t) + 4 : sizeof(address->v6);
}

static int open_socket(const union address *address)
{
	const int fd = socket(address->any.sa_family, datagrams ? SOCK_DGRAM : SOCK_STREAM, 0);

	MUST(fd);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

static void be_client(const char *way, const union address *address)
{
	int fd = -1;

	if (!strcmp(way, "far-client")) {
		far_send(TH_SYN, NULL, 0);
		far_receive();
		far_send(TH_ACK, NULL, 0);
	} else {
		fd = open_socket(address);
		MUST(connect(fd, &address->any, size_of(address)));
	}
	talk(fd, 0);
}

static void be_server(int listener)
{
	union address client;
	socklen_t size = sizeof(client);
	int fd = listener;

	if (listener < 0) {
		far_receive();
		far_send(TH_SYN | TH_ACK, NULL, 0);
	} else if (datagrams) {
		MUST(recvfrom(fd, NULL, 0, MSG_PEEK, &client.any, &size));
		MUST(connect(fd, &client.any, size));
	} else {
		MUST(fd = accept(listener, NULL, NULL));
	}
	talk(fd, 1);
	wait(NULL);
	close(fd);
}

static void replay(const char *way, const char *path, uint16_t port)
{
	const union address address = address_of(way, port);
	FILE *file = fopen(path, "r");
	int listener = -1;

	if (!file)
		err(1, "%s", path);
	calls_size = fread(calls, 1, sizeof(calls), file);
	fclose(file);
	datagrams = !strncmp(way, "udp", 3);
	far.port = far.near_port = port;
	far.sent = 0xffffff00 - port;
	if (strcmp(way, "far-server") != 0) {
		listener = open_socket(&address);
		MUST(bind(listener, &address.any, size_of(&address)));
		listen(listener, 1);
	}
	if (!fork()) {
		be_client(way, &address);
		_exit(0);
	}
	be_server(listener);
	if (!datagrams)
		close(listener);
}

int main(int argc, char **argv)
{
	struct ifreq device = { .ifr_name = "far0", .ifr_flags = IFF_TUN | IFF_NO_PI };
	char name[24];
	int status;

	for (int i = 1; i < argc; i++) {
		const char *way = strsep(&argv[i], ":");

		if (!far.tunnel && !strncmp(way, "far", 3)) {
			MUST(far.tunnel = open("/dev/net/tun", O_RDWR));
			MUST(ioctl(far.tunnel, TUNSETIFF, &device));
		}
		snprintf(name, sizeof(name), "replay-%d", i);
		if (!fork()) {
			prctl(PR_SET_NAME, name);
			replay(way, argv[i], htons(10000 + getpid() % 20000));
			return 0;
		}
		if (wait(&status) < 0 || status)
			return 1;
	}
	return 0;
}
