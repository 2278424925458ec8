// SPDX-License-Identifier: MIT
/* Talks to "another machine", 10.98.0.2, which this program plays behind the TUN device far0. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct packet {
	struct iphdr ip;
	union {
		struct tcphdr tcp;
		struct udphdr udp;
	};
	char room[1400];
};

static int tun;

static void must(bool holds, const char *what)
{
	if (!holds)
		err(1, "%s", what);
}

static uint16_t checksum(const void *data, size_t size, uint32_t sum)
{
	for (size_t i = 0; i < size; i++)
		sum += ((const uint8_t *)data)[i] << (i % 2 ? 0 : 8);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return htons(~sum);
}

/* Gives the next packet of this protocol, turned around. */
static struct packet await(int protocol)
{
	struct packet in, out = {};

	do
		must(read(tun, &in, sizeof(in)) > 0, "tun");
	while (in.ip.version != 4 || in.ip.protocol != protocol);
	out.ip = (struct iphdr){ .version = 4,
				 .ihl = 5,
				 .ttl = 9,
				 .protocol = protocol,
				 .saddr = in.ip.daddr,
				 .daddr = in.ip.saddr };
	out.tcp.source = in.tcp.dest;
	out.tcp.dest = in.tcp.source;
	if (protocol == IPPROTO_TCP)
		out.tcp.ack_seq = htonl(ntohl(in.tcp.seq) + 1);
	return out;
}

static void inject(struct packet packet, const char *text)
{
	const bool tcp = packet.ip.protocol == IPPROTO_TCP;
	const size_t header = tcp ? sizeof(packet.tcp) : sizeof(packet.udp);
	const size_t size = header + strlen(text);
	const uint16_t addresses = ~ntohs(checksum(&packet.ip.saddr, 8, 0));

	memcpy((char *)&packet + sizeof(packet.ip) + header, text, size - header);
	packet.ip.tot_len = htons(sizeof(packet.ip) + size);
	packet.ip.check = checksum(&packet.ip, sizeof(packet.ip), 0);
	if (tcp)
		packet.tcp.check = checksum(&packet.tcp, size, addresses + IPPROTO_TCP + size);
	else
		packet.udp.len = htons(size);
	must(write(tun, &packet, sizeof(packet.ip) + size) > 0, "tun");
}

static int reach(int type)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(4000),
					     .sin_addr.s_addr = inet_addr("10.98.0.2") };
	const int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);

	(void)connect(fd, (const void *)&address, sizeof(address));
	fcntl(fd, F_SETFL, 0);
	return fd;
}

static void inject_part(struct packet packet, uint32_t offset, const char *text, int flags)
{
	packet.tcp.seq = htonl(1 + offset);
	packet.tcp.th_flags = TH_ACK | flags;
	inject(packet, text);
}

int main(int argc, char **argv)
{
	struct ifreq request = { .ifr_name = "far0", .ifr_flags = IFF_TUN | IFF_NO_PI };
	struct packet packet;
	char text[100];
	int fd;

	tun = open("/dev/net/tun", O_RDWR);
	must(!ioctl(tun, TUNSETIFF, &request), "far0");

	fd = reach(SOCK_STREAM);
	packet = await(IPPROTO_TCP);
	packet.tcp.doff = 5;
	packet.tcp.window = htons(1000);
	packet.tcp.th_flags = TH_SYN | TH_ACK;
	inject(packet, "");
	must(write(fd, "question", 8) == 8, "write");
	if (argc > 1 && !strcmp(argv[1], "--out-of-order")) {
		inject_part(packet, 8, "er", TH_FIN);
		inject_part(packet, 3, " an", 0);
		inject_part(packet, 0, "the answ", 0);
	} else {
		inject_part(packet, 0, "the answer", TH_FIN);
	}
	must(read(fd, text, 4) == 4 && read(fd, text, 99) == 6 && !read(fd, text, 99), "read");
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	close(fd);

	fd = reach(SOCK_DGRAM);
	must(write(fd, "ping", 4) == 4, "write");
	inject(await(IPPROTO_UDP), "pong!");
	must(read(fd, text, 99) == 5, "read");
	return 0;
}
