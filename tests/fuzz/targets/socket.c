// SPDX-License-Identifier: MIT
/*
 * Fuzzes etapd's requests, over socket pairs. The daemon's sampler has no perf events, and the
 * module is out of its reach, so nothing is traced.
 *
 * An input is steps. Each is a byte of STEP_* flags, a size of two bytes, and that many bytes.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/etapd/daemon.h"
#include "fuzz/must.h"
#include "fuzz/target.h"
#include "trace/sampler/internal.h"
#include "trace/symbols/internal.h"
#include "trace/trace.h"

#define STEP_CONTENT 0x01 /* the bytes are a file's; otherwise they are a request */
#define STEP_WITH_FILE 0x02 /* the latest such file goes along */
#define STEP_STRANGER 0x04 /* it comes from another user */
#define STEP_HANG_UP 0x08 /* the client leaves before the answer */
#define STEP_TWICE 0x10 /* the request is sent twice */
#define STEP_LONG 0x20 /* zeros follow, beyond what a request may have */
#define STEP_WAITS 0x40 /* no save follows at once */
#define STEP_SAVE_FAILS 0x80

#define MAX_STEPS 32
#define PID_LIMIT (1 << 22)
#define PLACES 4

struct peer {
	int fd;
	unsigned int flags;
	char command[16];
};

static struct daemon etapd;
static struct peer peers[MAX_STEPS];
static size_t nr_peers;
static int file;

int __wrap_trace_open_live(struct trace **trace, unsigned int flags);

int __wrap_trace_open_live(struct trace **trace, unsigned int flags)
{
	(void)trace, (void)flags;
	return -ENOENT;
}

static size_t count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void start(void)
{
	etapd = (struct daemon){ .settings = { .database = "database", .socket = "socket" },
				 .cache = sym_cache_new(),
				 .sampler = xcalloc(1, sizeof(struct sampler)),
				 .read_to = UINT64_MAX };
	etapd.sampler->cache = etapd.cache;
	etapd.sampler->scope.machine = true;
	etapd.sampler->watcher.poll = -1;
	nr_peers = 0;
	file = memfd_create("image", 0);
}

/* Any number that could be a process's is replaced by this one's, so that no other is looked at. */
static size_t make_request(char *request, const uint8_t *data, size_t size)
{
	const char *pid = request + sizeof("register");
	uint64_t number;
	size_t after;
	char *end;

	memcpy(request, data, size);
	request[size] = request[size + 1] = '\0';
	number = strcmp(request, "register") ? 0 : strtoull(pid, &end, 10);
	if (!number || number > PID_LIMIT)
		return size;
	after = end - request;
	end = request + (pid - request) + sprintf(request + (pid - request), "%d", getpid());
	memcpy(end, data + after, size - after);
	return end - request + size - after;
}

static void send_packet(int fd, char *request, size_t size, bool with_file)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr packet = { .msg_iov = &(struct iovec){ request, size },
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = with_file ? sizeof(control) : 0 };

	memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
	must(sendmsg(fd, &packet, MSG_DONTWAIT) == (ssize_t)size);
}

static void ask(unsigned int flags, const uint8_t *data, size_t size)
{
	static char request[UINT16_MAX + sizeof(struct control_message) + 32];
	struct client *client = &etapd.clients[etapd.client_count++];
	struct peer *peer = &peers[nr_peers++];
	int pair[2];

	must(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair));
	*client = (struct client){ .fd = pair[0],
				   .peer = { getpid(), geteuid() + !!(flags & STEP_STRANGER), 0 },
				   .since = monotonic_ns() };
	size = make_request(request, data, size);
	*peer = (struct peer){ .fd = pair[1], .flags = flags };
	memcpy(peer->command, request, strnlen(request, sizeof(peer->command) - 1));
	if (flags & STEP_LONG) {
		memset(request + size, 0, sizeof(struct control_message));
		size += sizeof(struct control_message);
	}
	for (int i = 0; i <= !!(flags & STEP_TWICE); i++)
		send_packet(peer->fd, request, size, flags & STEP_WITH_FILE);
	if (flags & STEP_HANG_UP)
		shutdown(peer->fd, SHUT_WR);
	client_read(client);
	clients_work(&etapd);
}

static void save(const char *failure)
{
	static uint64_t batch;

	clients_want(&etapd, ++batch);
	clients_saved(&etapd, batch, failure);
	clients_work(&etapd);
}

/* Each client gets one answer or none, then the end. A stranger gets nothing that is the owner's. */
static void check_answer(const struct peer *peer)
{
	static const char *const for_anyone[] = { "flush", "status", "label", NULL };
	static char answer[sizeof(struct control_message)];
	bool allowed = !(peer->flags & STEP_STRANGER);
	ssize_t size;

	for (size_t i = 0; for_anyone[i]; i++)
		allowed |= !strcmp(peer->command, for_anyone[i]);
	do
		size = recv(peer->fd, answer, sizeof(answer), 0);
	while (size > 0 && !strcmp(answer, "working"));
	must(size >= 0 || errno == ECONNRESET);
	must(size > 0 || !*peer->command || peer->flags & (STEP_HANG_UP | STEP_TWICE));
	if (size > 0) {
		must(!answer[size - 1]);
		must(strcmp(answer, "ok") ? !strcmp(answer, "error") && answer[6] : allowed);
		must(recv(peer->fd, answer, sizeof(answer), 0) <= 0);
	}
	close(peer->fd);
}

/* As a save would, had samples fallen into the images that were registered. */
static void name_samples(void)
{
	for (uint32_t id = 1; id <= etapd.cache->images.count; id++) {
		struct sym_image *image = *sym_pointer(&etapd.cache->images, id);
		struct sym_frame frames[SYM_MAX_INLINED];
		uint64_t start, size, offset;

		if (!image || sym_image_text(image, &start, &size, &offset))
			continue;
		for (uint64_t i = 0; i < PLACES; i++)
			must(sym_name((struct sym_place){ image, offset + size / PLACES * i },
				      SYM_FUNCTIONS, frames) >= 1);
	}
}

static void stop(void)
{
	while (etapd.client_count)
		save(NULL);
	for (size_t i = 0; i < nr_peers; i++)
		check_answer(&peers[i]);
	name_samples();
	close(file);
	intern_free(&etapd.labels.names);
	sampler_close(etapd.sampler);
	sym_cache_free(etapd.cache);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t descriptors = count_descriptors();
	const uint8_t *end = data + size;

	start();
	for (int step = 0; step < MAX_STEPS && end - data >= 3; step++, data += size) {
		const unsigned int flags = data[0];

		size = data[1] | data[2] << 8;
		data += 3;
		size = size < (size_t)(end - data) ? size : (size_t)(end - data);
		if (flags & STEP_CONTENT) {
			close(file);
			file = memfd_create("image", 0);
			must(write(file, data, size) == (ssize_t)size);
			continue;
		}
		ask(flags, data, size);
		if (!(flags & STEP_WAITS))
			save(flags & STEP_SAVE_FAILS ? "the disk is full" : NULL);
	}
	stop();
	must(count_descriptors() == descriptors);
	return 0;
}
