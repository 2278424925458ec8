// SPDX-License-Identifier: MIT
/*
 * Gives the module's devices what they must refuse, and writes nonsense into a staging page.
 * Build: -Wno-missing-field-initializers
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <etap/events.h>
#include <etap/layout.h>
#include <mach/etap.h>

#include "expect.h"

#define NOWHERE 8
#define CALL(fd, command, type, ...) \
	ioctl(fd, command, &(struct type){ sizeof(struct type), __VA_ARGS__ })

static int map_error(int fd, size_t size, int protection, off_t offset)
{
	return mmap(NULL, size, protection, MAP_SHARED, fd, offset) == MAP_FAILED ? -1 : 0;
}

static void check_headers(int fd, unsigned long command)
{
	uint32_t argument[256] = { 4 };

	EXPECT_ERRNO(ioctl(fd, command, NOWHERE), EFAULT);
	EXPECT_ERRNO(ioctl(fd, command, argument), EINVAL);
	argument[0] = ~0U;
	EXPECT_ERRNO(ioctl(fd, command, argument), E2BIG);
	argument[0] = sizeof(argument);
	argument[255] = 1;
	EXPECT_ERRNO(ioctl(fd, command, argument), E2BIG);
	argument[255] = 0;
	argument[1] = 1U << 31;
	EXPECT_ERRNO(ioctl(fd, command, argument), EINVAL);
}

struct definition {
	struct etap_event_def def;
	struct etap_field_def fields[2];
};

static const struct definition sound = {
	{ sizeof(sound), sizeof(sound.def), sizeof(sound.fields[0]), 2, 16, .subsystem = "user",
	  .name = "sound" },
	{ { "a", 0, 8, .type = ETAP_TYPE_UNSIGNED }, { "b", 8, 8, .type = ETAP_TYPE_UNSIGNED } },
};

static int define(int fd, const struct definition *definition)
{
	return CALL(fd, ETAP_IOC_DEFINE, etap_ioc_define, .def = (uintptr_t)definition,
		    .def_size = sizeof(*definition));
}

#define EXPECT_REFUSED(change, error)                \
	do {                                         \
		struct definition d = sound;         \
		change;                              \
		EXPECT_ERRNO(define(fd, &d), error); \
	} while (0)

static void check_definitions(int fd)
{
	EXPECT_EQUAL(define(fd, &sound), 0);
	EXPECT_ERRNO(define(fd, (void *)NOWHERE), EFAULT);
	EXPECT_REFUSED(strcpy(d.def.subsystem, "sched"), EINVAL);
	EXPECT_REFUSED(strcpy(d.def.subsystem, "etap"), EINVAL);
	EXPECT_REFUSED(d.def.name[0] = 0, EINVAL);
	EXPECT_REFUSED(memset(d.def.name, 'x', sizeof(d.def.name)), ENAMETOOLONG);
	EXPECT_REFUSED(d.def.nfields = 3, EINVAL);
	EXPECT_REFUSED(d.def.kind = 9, EINVAL);
	EXPECT_REFUSED(d.def.help = 4000, EINVAL);
	EXPECT_REFUSED(d.fields[1].offset = 16, EINVAL);
	EXPECT_REFUSED(d.fields[1].name[0] = 'a', EINVAL);
	EXPECT_REFUSED(d.fields[1].type = 99, EINVAL);
	EXPECT_REFUSED(d.fields[1].format = ETAP_FORMAT_THREAD, EINVAL);
	EXPECT_REFUSED(d.fields[1].labels = 4000, EINVAL);
}

static int probe(int fd, uint32_t event, uint32_t size, const void *payload)
{
	return CALL(fd, ETAP_IOC_PROBE, etap_ioc_probe, 0, event, size, (uintptr_t)payload);
}

static void user(void)
{
	const int fd = open(ETAP_DEVICE, O_RDWR);
	static uint64_t payload[1024];
	void *status;

	EXPECT_ERRNO(open(ETAP_CONTROL_DEVICE, O_RDONLY), EACCES);
	for (unsigned int number = 0x40; number < 0x70; number++)
		EXPECT_ERRNO(ioctl(fd, ETAP_IOC(number), payload), ENOTTY);
	check_headers(fd, ETAP_IOC_PROBE);
	check_headers(fd, ETAP_IOC_DEFINE);
	check_headers(fd, ETAP_IOC_STAGE_OPEN);
	check_definitions(fd);
	EXPECT_ERRNO(probe(fd, ETAP_EV_SCHED_SWITCH, 8, payload), EINVAL);
	EXPECT_ERRNO(probe(fd, ETAP_EV_LOST, 16, payload), EINVAL);
	EXPECT_ERRNO(probe(fd, ETAP_RAW_BATCH, 8, payload), EINVAL);
	EXPECT_ERRNO(probe(fd, 0x10000 + ETAP_EV_USER_PROBE, 8, payload), EINVAL);
	EXPECT_ERRNO(probe(fd, ETAP_EV_USER_PROBE, 0, payload), EINVAL);
	EXPECT_ERRNO(probe(fd, ETAP_EV_USER_PROBE, ETAP_MAX_PAYLOAD + 1, payload), EINVAL);
	EXPECT_ERRNO(probe(fd, ETAP_EV_USER_PROBE, 8, (void *)NOWHERE), EFAULT);
	EXPECT_ERRNO(CALL(fd, ETAP_IOC_STAGE_OPEN, etap_ioc_stage_open, .layout = 999), EPROTO);
	EXPECT_ERRNO(ioctl(fd, ETAP_IOC_STAGE_RESET, 12345), ESRCH);

	EXPECT_ERRNO(map_error(fd, 4096, PROT_READ | PROT_WRITE, 0), EPERM);
	EXPECT_ERRNO(map_error(fd, ETAP_STATUS_MAP_SIZE + 65536, PROT_READ, 0), EINVAL);
	EXPECT_ERRNO(map_error(fd, ETAP_STAGE_SIZE, PROT_READ, 1 << 20), EINVAL);
	EXPECT_ERRNO(map_error(fd, 4096, PROT_READ, ETAP_MAP_RING(0)), EINVAL);
	status = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
	EXPECT_ERRNO(mprotect(status, 4096, PROT_READ | PROT_WRITE), EACCES);
}

static int wish(int fd, const char *patterns, uint32_t size, uint32_t count)
{
	return CALL(fd, ETAP_IOC_TRACE_EVENT, etap_ioc_trace_event, ETAP_TRACE_EVENT_ON,
		    ETAP_MONITORED, ETAP_DURATION, (uintptr_t)patterns, size, count);
}

static void control(void)
{
	const int fd = open(ETAP_CONTROL_DEVICE, O_RDWR);

	for (unsigned int number = 0x40; number <= 0x48; number++)
		check_headers(fd, ETAP_IOC(number));
	EXPECT_ERRNO(wish(fd, (void *)NOWHERE, 5, 1), EFAULT);
	EXPECT_ERRNO(wish(fd, "task", 4, 1), EINVAL);
	EXPECT_ERRNO(wish(fd, "task", 5, 2), EINVAL);
	EXPECT_ERRNO(wish(fd, "", 0, 1), EINVAL);
	EXPECT_ERRNO(wish(fd, "task", 5, ~0U), EINVAL);
	EXPECT_ERRNO(wish(fd, "nope", 5, 1), ENOENT);
	EXPECT_ERRNO(CALL(fd, ETAP_IOC_RESIZE, etap_ioc_resize, .bytes = 1), EINVAL);
	EXPECT_ERRNO(CALL(fd, ETAP_IOC_RESIZE, etap_ioc_resize, .bytes = 1ULL << 40), EINVAL);
	EXPECT_ERRNO(CALL(fd, ETAP_IOC_RESIZE, etap_ioc_resize, .bytes = 1 << 30), ENOMEM);
	EXPECT_ERRNO(CALL(fd, ETAP_IOC_HOLD, etap_ioc_hold, 0, NOWHERE, 1, 100), EFAULT);
	EXPECT_ERRNO(CALL(fd, ETAP_IOC_NAMES, etap_ioc_names, 0, NOWHERE, 4096), EFAULT);
	EXPECT_ERRNO(CALL(fd, ETAP_IOC_CLOCK_PAIRS, etap_ioc_clock_pairs, 0, 0, NOWHERE, 9),
		     EFAULT);
	EXPECT_ERRNO(map_error(fd, 4096, PROT_READ | PROT_WRITE, ETAP_MAP_TABLES), EPERM);
	EXPECT_ERRNO(map_error(fd, 4096, PROT_READ, ETAP_MAP_RING(100000)), ENODEV);
}

static struct etap_stage *find_stage(void)
{
	FILE *const maps = fopen("/proc/self/maps", "r");
	struct etap_stage *stage = NULL;
	char line[512];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "rw-s") && strstr(line, ETAP_DEVICE))
			stage = (void *)strtoul(line, NULL, 16);
	EXPECT(stage);
	fclose(maps);
	return stage;
}

/* Spoils a copy of a sound 24-byte record in one of many ways, and gives the length to claim. */
static uint32_t spoil(struct etap_raw *forged, int way)
{
	static const uint16_t events[] = { ETAP_EV_SCHED_SWITCH, ETAP_EV_LOST, ETAP_RAW_BATCH,
					   ETAP_MAX_EVENTS - 1 };
	static const uint32_t lengths[] = { 1U << 30, 23, 8 };
	unsigned int seed = (unsigned int)way;

	if (way < 4)
		forged->event = events[way];
	else if (way < 6)
		forged->words = way == 4 ? 0 : UINT16_MAX;
	else if (way < 8)
		forged->time = way == 6 ? 1 : UINT64_MAX;
	else if (way < 11)
		return lengths[way - 8];
	else
		for (int i = 0; i < 6; i++)
			((int *)forged)[i] = rand_r(&seed) | 0x8000;
	return 24;
}

/* Prints its pid, and how many batches it spoiled. */
static void scribble(void)
{
	const int fd = open(ETAP_DEVICE, O_RDWR);
	struct etap_stage *stage;
	int way;

	EXPECT_EQUAL(etap_probe(1, 0, NULL), KERN_SUCCESS);
	stage = find_stage();
	for (way = 0; way < 40; way++) {
		EXPECT_EQUAL(ioctl(fd, ETAP_IOC_STAGE_RESET, stage->id), 0);
		EXPECT_EQUAL(etap_probe(2, 0, NULL), KERN_SUCCESS);
		memcpy(stage->data + 3, stage->data, 16);
		stage->data[5] = 666;
		__atomic_store_n(&stage->length, 24 + spoil((void *)(stage->data + 3), way),
				 __ATOMIC_RELEASE);
	}
	EXPECT_EQUAL(ioctl(fd, ETAP_IOC_STAGE_RESET, stage->id), 0);
	EXPECT_EQUAL(etap_probe(3, 0, NULL), KERN_SUCCESS);
	printf("%d %d\n", getpid(), way);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "user", user },
						     { "control", control },
						     { "scribble", scribble } };

	return RUN_SCENARIO(argc > 1 ? argv[1] : NULL, scenarios);
}
