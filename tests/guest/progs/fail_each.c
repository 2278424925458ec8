// SPDX-License-Identifier: MIT
/*
 * Makes each allocation of each of the module's operations fail in turn, with the kernel's fail-nth
 * switch. An operation must then succeed or give an error, and work when it is tried again.
 * Build: -Wno-missing-field-initializers
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <etap/control.h>
#include <etap/ipc.h>
#include <etap/layout.h>
#include <mach/etap.h>

#include "expect.h"

#define CALL(fd, command, type, ...) \
	ioctl(fd, command, &(struct type){ sizeof(struct type), __VA_ARGS__ })

#define KERNEL_TEXT 0xffffffff81000100
#define SOME_USER 4241

static int nth_fd, device, control, module;
static const char *pattern;
static char buffer[8192];

static int load(void)
{
	return (int)syscall(SYS_finit_module, module, "buffer_size=128K", 0);
}

static void unload(void)
{
	EXPECT_EQUAL(syscall(SYS_delete_module, "etap", 0), 0);
}

static int wish(uint32_t on)
{
	return CALL(control, ETAP_IOC_TRACE_EVENT, etap_ioc_trace_event,
		    on | ETAP_TRACE_EVENT_OWNED | ETAP_TRACE_EVENT_ALL_THREADS,
		    ETAP_MONITORED | ETAP_CUMULATIVE, ETAP_CONTENTION | ETAP_DURATION,
		    (uintptr_t)pattern, (uint32_t)strlen(pattern) + 1, 1);
}

static int enable(void)
{
	return wish(ETAP_TRACE_EVENT_ON);
}

static void disable(void)
{
	EXPECT_EQUAL(wish(0), 0);
}

static int small_calls(void)
{
	static unsigned int serial;
	struct etap_event_def def = { sizeof(def), sizeof(def), sizeof(struct etap_field_def),
				      .subsystem = "user" };
	struct etap_ioc_stage_open stage = { sizeof(stage), .layout = ETAP_LAYOUT_VERSION };
	const uintptr_t room = (uintptr_t)buffer;
	const int other = open(ETAP_CONTROL_DEVICE, O_RDWR);

	for (unsigned int i = 0, digits = serial++; i < 4; i++, digits /= 26)
		def.name[i] = (char)('a' + digits % 26);
	return other < 0 || close(other) ||
	       CALL(device, ETAP_IOC_DEFINE, etap_ioc_define, 0, (uintptr_t)&def, sizeof(def)) ||
	       ioctl(device, ETAP_IOC_STAGE_OPEN, &stage) ||
	       munmap((void *)(uintptr_t)stage.address, ETAP_STAGE_SIZE) ||
	       CALL(device, ETAP_IOC_PROBE, etap_ioc_probe, 0, 1024, 1024, room) ||
	       CALL(device, ETAP_IOC_VOUCHER_CREATE, etap_ioc_voucher_create, 0, 0,
		    { .name = "v" }) ||
	       CALL(control, ETAP_IOC_HOLD, etap_ioc_hold, 0, room, 1, 10) ||
	       CALL(control, ETAP_IOC_NAMES, etap_ioc_names, ETAP_NAMES_REWIND, room, 4096) ||
	       CALL(control, ETAP_IOC_CLOCK_PAIRS, etap_ioc_clock_pairs, 0, 0, room, 4) ||
	       CALL(control, ETAP_IOC_SYMBOL, etap_ioc_symbol, 0, KERNEL_TEXT) ||
	       CALL(control, ETAP_IOC_RESIZE, etap_ioc_resize, 0, 128 << 10) ||
	       CALL(control, ETAP_IOC_IPC_PAYLOAD, etap_ioc_ipc_payload, 0, 16) ||
	       CALL(control, ETAP_IOC_IPC_PAYLOAD, etap_ioc_ipc_payload, 0, 0);
}

/* A user's first page opens an account. */
static int open_as_user(void)
{
	struct etap_ioc_stage_open stage = { sizeof(stage), .layout = ETAP_LAYOUT_VERSION };
	int failed;

	EXPECT_EQUAL(setresuid(SOME_USER, SOME_USER, 0), 0);
	failed = ioctl(device, ETAP_IOC_STAGE_OPEN, &stage);
	EXPECT_EQUAL(setresuid(0, 0, 0), 0);
	return failed || munmap((void *)(uintptr_t)stage.address, ETAP_STAGE_SIZE);
}

static bool set_nth(int nth)
{
	char text[16] = "";
	bool unspent;

	unspent = pread(nth_fd, text, sizeof(text) - 1, 0) > 0 && text[0] != '0';
	EXPECT(pwrite(nth_fd, text, snprintf(text, sizeof(text), "%d", nth), 0) > 0);
	return unspent;
}

/* A child gets a blank page in place of its parent's. The kernel retries a fault that fails. */
static void touch_in_child(void)
{
	struct etap_ioc_stage_open stage = { sizeof(stage), .layout = ETAP_LAYOUT_VERSION };
	int status;

	EXPECT_EQUAL(ioctl(device, ETAP_IOC_STAGE_OPEN, &stage), 0);
	if (!fork()) {
		nth_fd = open("/proc/thread-self/fail-nth", O_RDWR);
		set_nth(1);
		_exit(*(volatile char *)(uintptr_t)stage.address);
	}
	EXPECT(wait(&status) > 0);
	EXPECT_EQUAL(status, 0);
}

static void fail_each(const char *name, int (*operation)(void), void (*undo)(void))
{
	int tries = 0, refusals = 0;
	bool unspent = false;

	for (int nth = 1; !unspent; nth++, tries++) {
		int failed;

		set_nth(nth);
		failed = operation();
		unspent = set_nth(0);
		EXPECT(!failed || !unspent);
		refusals += !!failed;
		if (!failed && undo)
			undo();
	}
	printf("%s: %d faults, %d refusals\n", name, tries - 1, refusals);
}

/* Arguments: the module's file, and patterns of events. */
int main(int argc, char **argv)
{
	EXPECT(argc > 1);
	setlinebuf(stdout);
	nth_fd = open("/proc/thread-self/fail-nth", O_RDWR);
	module = open(argv[1], O_RDONLY);
	EXPECT(nth_fd >= 0 && module >= 0);
	fail_each("loading", load, unload);
	EXPECT_EQUAL(load(), 0);
	device = open(ETAP_DEVICE, O_RDWR);
	control = open(ETAP_CONTROL_DEVICE, O_RDWR);
	for (int i = 2; i < argc; i++) {
		pattern = argv[i];
		fail_each(pattern, enable, disable);
	}
	pattern = "user";
	EXPECT_EQUAL(enable(), 0);
	fail_each("a user's page", open_as_user, NULL);
	fail_each("other calls", small_calls, NULL);
	touch_in_child();
	return 0;
}
