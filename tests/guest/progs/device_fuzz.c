// SPDX-License-Identifier: MIT
/*
 * Seeded random calls on ETAP's devices, and random contents in its own staging pages, from two
 * threads at once. Arguments: a seed and a count. Prints how many calls the module accepted.
 * Build: -Wno-missing-field-initializers
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <etap/ipc.h>
#include <etap/layout.h>
#include <etap/watch.h>
#include <mach/etap.h>

#include "expect.h"

static __thread unsigned int seed;
static __thread struct etap_stage *stage;
static unsigned long count, accepted;
static int devices[2];

static uint32_t below(uint32_t limit)
{
	return (uint32_t)rand_r(&seed) % limit;
}

static uint32_t odd_number(void)
{
	static const uint32_t edges[] = { 0,	1,    8,      16,	  255, 1024,
					  4096, 4097, 0xffff, 0x80000000, ~0U };

	return below(3) ? edges[below(sizeof(edges) / sizeof(edges[0]))] : below(1 << 30);
}

/* Most calls stay as they are, so that the module gets into deep states. */
static void mutate(void *data, size_t size)
{
	while (!below(3))
		((uint32_t *)data)[below((uint32_t)size / 4)] = odd_number();
}

static int call(unsigned long command, void *argument, uint32_t size)
{
	const int fd = devices[below(50) ? _IOC_NR(command) >= 0x40 : below(2)];
	/* A longer size would have the module write past the argument, as it was told to. */
	uint64_t room[1024] = { 0 };
	int result;

	*(uint32_t *)argument = size;
	memcpy(room, argument, size);
	mutate(room, size);
	result = ioctl(fd, command, room);
	memcpy(argument, room, size);
	if (!result)
		__atomic_fetch_add(&accepted, 1, __ATOMIC_RELAXED);
	return result;
}

#define CALL(command, type, ...) \
	call(command, &(struct type){ 0, __VA_ARGS__ }, sizeof(struct type))

/* Far from all else, so that a pointer with one wrong half hits this or nothing. */
#define ARENA_ADDRESS 0x1234500000UL
#define ARENA_SIZE (1 << 17)

static void define_event(void)
{
	struct {
		struct etap_event_def def;
		struct etap_field_def field;
	} made = { { sizeof(made), sizeof(made.def), sizeof(made.field), 1, 8, (uint8_t)below(3),
		     .subsystem = "user" },
		   { "f", 0, (uint16_t)(1 << below(4)), (uint8_t)below(8), (uint8_t)below(5), 0, 0,
		     0 } };

	for (uint32_t i = below(4) + 1; i--;)
		made.def.name[i] = (char)below(256);
	mutate(&made, sizeof(made));
	CALL(ETAP_IOC_DEFINE, etap_ioc_define, 0, (uintptr_t)&made, sizeof(made));
}

static void wish(void)
{
	static const char *const patterns[] = { "user",	    "user.*", "u?er.a*",   "task",
						"sched.s*", "heap",   "ipc.adopt", "timer",
						"nothing",  "lock" };
	static const uint32_t modes[] = { ETAP_MONITORED, ETAP_MONITORED, ETAP_CUMULATIVE, 0xf };
	const char *const pattern = patterns[below(sizeof(patterns) / sizeof(patterns[0]))];

	CALL(ETAP_IOC_TRACE_EVENT, etap_ioc_trace_event, below(8),
	     below(40) ? modes[below(4)] : ETAP_RESET, 0xf, (uintptr_t)pattern,
	     (uint32_t)strlen(pattern) + 1, 1);
}

static void control_call(void)
{
	switch (below(10)) {
	case 0:
		if (!below(8))
			wish();
		break;
	case 1:
		if (!below(20))
			CALL(ETAP_IOC_RESIZE, etap_ioc_resize, below(2), (128 + below(512)) << 10);
		break;
	case 2:
		CALL(ETAP_IOC_HOLD, etap_ioc_hold, 0, ARENA_ADDRESS, below(4), below(3) * 50);
		break;
	case 3:
		CALL(ETAP_IOC_NAMES, etap_ioc_names, below(2), ARENA_ADDRESS, 4096);
		break;
	case 4:
		CALL(ETAP_IOC_CLOCK_PAIRS, etap_ioc_clock_pairs, 0, 0, ARENA_ADDRESS, below(9));
		break;
	case 5:
		CALL(ETAP_IOC_TRACE_THREAD, etap_ioc_trace_thread, below(2), 0);
		break;
	case 6:
		CALL(ETAP_IOC_FLUSH, etap_ioc_flush, 0);
		break;
	case 7:
		CALL(ETAP_IOC_SYMBOL, etap_ioc_symbol, 0, 0xffffffff81000000UL + below(1 << 24));
		break;
	case 8:
		if (!below(40))
			CALL(ETAP_IOC_IPC_PAYLOAD, etap_ioc_ipc_payload, 0, below(2) * 32);
		break;
	default:
		call(ETAP_IOC(below(0x70)), (uint64_t[16]){ 0 }, 8 + 8 * below(16));
	}
}

/* An exchange on a new connection, which may be left without its reply. */
static void exchange(void)
{
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0),
		  client = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_storage address = { AF_UNIX };
	socklen_t size = sizeof(address);
	char byte = 0;
	int server;

	/* The kernel makes up a name, so each is a service of its own. */
	EXPECT(!bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)));
	EXPECT(!listen(listener, 1) && !getsockname(listener, (struct sockaddr *)&address, &size));
	EXPECT(!connect(client, (struct sockaddr *)&address, size));
	server = accept(listener, NULL, NULL);
	EXPECT(write(client, &byte, 1) == 1 && read(server, &byte, 1) == 1);
	CALL(ETAP_IOC_WATCH_LOOK, etap_ioc_watch_look, 0, ARENA_ADDRESS, below(40));
	if (below(2))
		EXPECT(write(server, &byte, 1) == 1);
	close(client);
	close(server);
	close(listener);
}

static void watch_call(void)
{
	switch (below(6)) {
	case 0:
		CALL(ETAP_IOC_WATCH, etap_ioc_watch, 0, odd_number());
		break;
	case 1:
		CALL(ETAP_IOC_WATCH_LIMIT, etap_ioc_watch_limit, 0, below(8), below(8),
		     odd_number());
		break;
	case 2:
		CALL(ETAP_IOC_WATCH_SERVICES, etap_ioc_watch_services, 0, ARENA_ADDRESS,
		     below(100));
		break;
	case 3:
		call(ETAP_IOC_SLEEPERS, (uint64_t[1]){ 0 }, 8);
		break;
	default:
		exchange();
	}
}

static uint64_t counter(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#endif
}

static void scribble(void)
{
	uint32_t length = stage->length % 4096 & ~7U;

	for (uint32_t records = below(8); records--;) {
		struct etap_raw *const raw = (void *)((char *)stage->data + length);

		*raw = (struct etap_raw){ (uint16_t)(1024 + below(4) / 3 * below(20)),
					  (uint16_t)(1 + below(4) / 3), odd_number(), counter() };
		raw[1] = (struct etap_raw){ (uint16_t)below(9), 0, odd_number(), odd_number() };
		length += sizeof(*raw) + raw->words * 8U;
		if (!below(8))
			mutate(raw, sizeof(*raw));
	}
	stage->length = length;
	if (!below(8))
		mutate(stage, 32);
}

static void use_stage(void)
{
	struct etap_ioc_stage_open request = { .layout = ETAP_LAYOUT_VERSION };
	void *moved;

	switch (stage ? below(200) : 0) {
	case 0:
		if (stage)
			munmap(stage, ETAP_STAGE_SIZE);
		stage = call(ETAP_IOC_STAGE_OPEN, &request, sizeof(request)) ||
					request.size != sizeof(request) ?
				NULL :
				(void *)(uintptr_t)request.address;
		break;
	case 1:
		EXPECT_ERRNO(munmap(stage, 4096), EINVAL);
		madvise(stage, ETAP_STAGE_SIZE, below(2) ? MADV_DONTNEED : MADV_KEEPONFORK);
		break;
	case 2:
		moved = mmap(NULL, ETAP_STAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		stage = mremap(stage, ETAP_STAGE_SIZE, ETAP_STAGE_SIZE,
			       MREMAP_MAYMOVE | MREMAP_FIXED, moved);
		EXPECT(stage != MAP_FAILED);
		break;
	case 3:
		if (!fork()) {
			EXPECT_EQUAL(stage->id, 0);
			scribble();
			_exit(0);
		}
		wait(NULL);
		break;
	case 4 ... 9:
		stage->knock = 1;
		msync(stage, ETAP_STAGE_SIZE, MS_SYNC);
		break;
	case 10 ... 70:
		ioctl(devices[0], ETAP_IOC_STAGE_RESET, stage->id);
		break;
	default:
		scribble();
	}
}

static void *fuzz(void *its_seed)
{
	seed = (unsigned int)(uintptr_t)its_seed;
	for (unsigned long i = 0; i < count; i++) {
		switch (below(10)) {
		case 0:
			define_event();
			break;
		case 1:
			CALL(ETAP_IOC_PROBE, etap_ioc_probe, 0, 1024 + below(3), 8 * below(4),
			     ARENA_ADDRESS);
			break;
		case 2:
			CALL(ETAP_IOC_VOUCHER_CREATE, etap_ioc_voucher_create, below(4), 0,
			     { .name = "v" });
			CALL(ETAP_IOC_VOUCHER, etap_ioc_voucher, below(8), below(3));
			CALL(ETAP_IOC_LABEL, etap_ioc_label, 0, below(3));
			break;
		case 3 ... 4:
			(below(5) ? control_call : watch_call)();
			break;
		default:
			use_stage();
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;
	const void *arena;
	uintptr_t first;

	EXPECT_EQUAL(argc, 3);
	first = strtoul(argv[1], NULL, 10) * 2;
	count = strtoul(argv[2], NULL, 10);
	devices[0] = open(ETAP_DEVICE, O_RDWR);
	devices[1] = open(ETAP_CONTROL_DEVICE, O_RDWR);
	arena = mmap((void *)ARENA_ADDRESS, ARENA_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	EXPECT(devices[0] >= 0 && arena != MAP_FAILED);
	EXPECT(!pthread_create(&other, NULL, fuzz, (void *)(first + 1)));
	fuzz((void *)first);
	pthread_join(other, NULL);
	printf("%lu\n", accepted);
	return 0;
}
