// SPDX-License-Identifier: MIT
/*
 * Checks the return values of Mach's four calls, and flags threads.
 * Build: -letap
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <etap.h>
#include <mach/etap.h>

#include "expect.h"

#define BOTH (ETAP_CONTENTION | ETAP_DURATION)

static char data[ETAP_DATA_SIZE + 1];

static kern_return_t turn(const char *name, bool on)
{
	return etap_trace_event(ETAP_MONITORED, BOTH, on, 1, &name);
}

static kern_return_t bare_info(int port)
{
	return etap_get_info(port, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

/* Then it waits for the module, which its next probe must find by itself. */
static void absent(void)
{
	EXPECT_EQUAL(etap_probe(1, 4, data), KERN_FAILURE);
	EXPECT_EQUAL(etap_probe(1, sizeof(data), data), KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(etap_trace_thread(0, true), KERN_FAILURE);
	EXPECT_EQUAL(turn("sched", true), KERN_FAILURE);
	EXPECT_EQUAL(bare_info(open(ETAP_CONTROL_DEVICE, O_RDWR)), KERN_FAILURE);
	EXPECT_EQUAL(etap_connect(), -ENOENT);
	for (int attached = 0; attached < 2; attached++) {
		ETAP_EVENT("early", ETAP_U64("attached", attached));
		close(creat("waiting", 0600));
		while (etap_probe(1, 0, NULL) != KERN_SUCCESS)
			usleep(20000);
	}
}

static void check_tables(void)
{
	const int port = open(ETAP_CONTROL_DEVICE, O_RDWR);
	int events, subsystems, width, size, entries, cpus;
	const struct etap_subsystem_entry *table;
	vm_offset_t events_at, subsystems_at;
	bool has_sched = false;

	EXPECT_EQUAL(etap_get_info(port, &events, &subsystems, &events_at, &subsystems_at, &width,
				   &size, &entries, &cpus),
		     KERN_SUCCESS);
	EXPECT_EQUAL(size, 4 << 20);
	EXPECT_EQUAL(cpus, sysconf(_SC_NPROCESSORS_ONLN));
	EXPECT(entries <= size / 16 && entries > size / 17);
	table = mmap(NULL, subsystems * sizeof(*table), PROT_READ, MAP_SHARED, port,
		     (off_t)subsystems_at);
	EXPECT(table != MAP_FAILED);
	for (int i = 0; i < subsystems; i++)
		has_sched |= !strcmp(table[i].name, "sched");
	EXPECT(has_sched);
	printf("ETAP configuration [ee:%d se:%d eo:%lx so:%lx cw:%d ms:%d me:%d mc:%d]\n", events,
	       subsystems, (long)events_at, (long)subsystems_at, width, size, entries, cpus);
	EXPECT_EQUAL(bare_info(STDERR_FILENO), KERN_INVALID_ARGUMENT);
}

static void present(void)
{
	kern_return_t (*volatile by_address)(int, size_t, const void *) = etap_probe;
	const char *const mixed[] = { "user", "sched.nonsense" };

	EXPECT_EQUAL(etap_probe(1, 4, data), KERN_NO_ACCESS);
	EXPECT_EQUAL(etap_probe(1, sizeof(data), data), KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(etap_trace_event(ETAP_MONITORED, BOTH, true, 2, mixed), KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(etap_trace_event(ETAP_MONITORED, ETAP_DURATION, true, 1,
				      (const char *[]){ "lock.waited" }),
		     KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(errno, EDOM);
	EXPECT_EQUAL(etap_trace_event(ETAP_CUMULATIVE, BOTH, true, 1, (const char *[]){ "user" }),
		     KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(errno, ENODATA);
	EXPECT_EQUAL(etap_trace_event(0x5, BOTH, true, 1, mixed), KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(etap_trace_event(ETAP_MONITORED, 0, true, 1, mixed), KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(etap_trace_event(ETAP_MONITORED, BOTH, true, 1, NULL), KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(by_address(1, 4, data), KERN_NO_ACCESS);
	EXPECT_EQUAL(turn("USER", true), KERN_SUCCESS);
	EXPECT_EQUAL(etap_probe(1, ETAP_DATA_SIZE, (etap_data_t)data), KERN_SUCCESS);
	EXPECT_EQUAL(by_address(1, 0, NULL), KERN_SUCCESS);
	EXPECT_EQUAL(etap_probe(1, 4, NULL), KERN_INVALID_ARGUMENT);
	EXPECT_EQUAL(turn("user.probe", false), KERN_SUCCESS);
	EXPECT_EQUAL(by_address(1, 4, data), KERN_NO_ACCESS);
	EXPECT_EQUAL(turn("user.*", true), KERN_SUCCESS);
	EXPECT_EQUAL(etap_trace_event(ETAP_RESET, 0, false, 0, NULL), KERN_SUCCESS);
	EXPECT_EQUAL(etap_probe(1, 4, data), KERN_NO_ACCESS);
	EXPECT_EQUAL(etap_trace_thread(1 << 30, true), KERN_INVALID_ARGUMENT);
	check_tables();
}

static void refused(void)
{
	EXPECT_EQUAL(turn("user", true), KERN_NO_ACCESS);
	EXPECT_EQUAL(etap_trace_thread(0, true), KERN_NO_ACCESS);
	EXPECT_EQUAL(bare_info(open(ETAP_CONTROL_DEVICE, O_RDWR)), KERN_NO_ACCESS);
}

static void *sleep_as(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int i = 0; i < 5; i++)
		usleep(20000);
	return NULL;
}

static void sleep_in_thread(const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, sleep_as, (void *)name);
	pthread_join(thread, NULL);
}

static void flags(void)
{
	const char *const names[] = { "sched.switch", "task.rename" };

	EXPECT_EQUAL(etap_trace_event(ETAP_MONITORED, BOTH, true, 2, names), KERN_SUCCESS);
	sleep_as("before");
	EXPECT_EQUAL(etap_trace_thread(gettid(), true), KERN_SUCCESS);
	sleep_as("flagged");
	sleep_in_thread("heir");
	prctl(PR_SET_NAME, "leaving");
	EXPECT_EQUAL(etap_trace_thread(0, false), KERN_SUCCESS);
	sleep_as("after");
	sleep_in_thread("stranger");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "absent", absent },
						     { "present", present },
						     { "refused", refused },
						     { "flags", flags } };

	return RUN_SCENARIO(argc > 1 ? argv[1] : NULL, scenarios);
}
