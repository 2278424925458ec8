// SPDX-License-Identifier: MIT
/* Confines the parser, which reads what anybody on the network may have written. */
#include "capture/operations/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/alloc.h"

static int close_others(const int *kept, size_t count)
{
	int highest = 0;

	for (size_t i = 0; i < count; i++)
		highest = kept[i] > highest ? kept[i] : highest;
	for (int fd = 0; fd < highest; fd++) {
		bool keeps = false;

		for (size_t i = 0; i < count; i++)
			keeps |= kept[i] == fd;
		if (!keeps)
			close(fd);
	}
	return close_range(highest + 1, ~0U, 0) ? -errno : 0;
}

/* The ambient ones go with the permitted. */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none) ? -errno : 0;
}

static int filter_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(read),	      SCMP_SYS(write),
		SCMP_SYS(ppoll),      SCMP_SYS(brk),
		SCMP_SYS(munmap),     SCMP_SYS(mremap),
		SCMP_SYS(getrandom),  SCMP_SYS(clock_gettime),
		SCMP_SYS(exit_group), SCMP_SYS(restart_syscall),
	};
	static const int without_code[] = { SCMP_SYS(mmap), SCMP_SYS(mprotect) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	int error = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(allowed) && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	for (size_t i = 0; i < ARRAY_SIZE(without_code) && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, without_code[i], 1,
					 SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
	/* malloc() only advises with it. */
	error = error ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(madvise), 0);
	error = error ?: seccomp_load(filter);
	seccomp_release(filter);
	return error;
}

int sandbox_enter(const int *kept, size_t count)
{
	/* Its memory holds raw bytes, so no core file may, nor a debugger of the same user. */
	if (prctl(PR_SET_DUMPABLE, 0))
		return -errno;
	return close_others(kept, count) ?: drop_capabilities() ?: filter_calls();
}
