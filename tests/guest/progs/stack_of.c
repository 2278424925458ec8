// SPDX-License-Identifier: MIT
/*
 * stack_of COMMAND...: starts the command. For each thread id on standard input it stops that
 * thread, and prints its stack: "FUNCTION\tFILE\tLINE\tIMAGE" for each frame, then "end FLAGS".
 * It reads the registers of x86-64 alone.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/clock.h"
#include "trace/symbols/symbols.h"

static bool read_memory(void *pid, uint64_t address, void *out, size_t size)
{
	const struct iovec local = { out, size }, remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(*(const pid_t *)pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool get_registers(pid_t tid, struct sym_registers *out)
{
#ifdef __x86_64__
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &r))
		return false;
	*out = (struct sym_registers){ .pc = r.rip,
				       .value = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp,
						  r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
						  r.r14, r.r15 } };
	return true;
#else
	(void)tid, (void)out;
	return false;
#endif
}

static void print_stack(struct sym_space *space, pid_t pid, pid_t tid)
{
	struct sym_thread thread = { .read = read_memory, .context = &pid, .is_asleep = true };
	struct sym_place places[SYM_MAX_DEPTH];
	unsigned int flags;
	size_t count;
	int status;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ||
	    waitpid(tid, &status, __WALL) != tid || !get_registers(tid, &thread.registers)) {
		perror("stack_of");
		exit(1);
	}
	thread.time = monotonic_ns();
	count = sym_unwind(space, &thread, places, SYM_MAX_DEPTH, &flags);
	/* It may have stopped for a signal first, which it must still get. */
	ptrace(PTRACE_DETACH, tid, NULL, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
	for (size_t i = 0; i < count; i++) {
		struct sym_frame frames[SYM_MAX_INLINED];
		const size_t inlined = sym_name(places[i], SYM_FUNCTIONS, frames);

		for (size_t at = 0; at < inlined; at++)
			printf("%s\t%s\t%u\t%s\n", frames[at].function ?: "?",
			       frames[at].file ?: "", frames[at].line,
			       places[i].image ? sym_image_path(places[i].image) : "");
	}
	printf("end %u\n", flags);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	struct sym_cache *cache = sym_cache_new();
	const pid_t pid = argc > 1 ? fork() : -1;
	struct sym_space *space;
	char line[32];

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
		execvp(argv[1], argv + 1);
	}
	if (pid <= 0)
		return 1;
	space = sym_space_new(cache, pid);
	for (bool loaded = false; fgets(line, sizeof(line), stdin); loaded = true) {
		if (!loaded)
			sym_space_load(space);
		print_stack(space, pid, (pid_t)strtol(line, NULL, 10));
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	sym_space_free(space);
	sym_cache_free(cache);
	return 0;
}
