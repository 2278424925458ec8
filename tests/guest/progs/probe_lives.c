// SPDX-License-Identifier: MIT
/*
 * Probes from processes that die, fork, lose descriptors and load plug-ins. For each record that it
 * makes it prints "EVENT PID TID COMM N", from what the kernel says of the caller.
 * Build: -letap
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <etap.h>
#include <mach/etap.h>

#include "expect.h"

static char **arguments;

static void declare(const char *event, unsigned int n)
{
	char comm[16] = "", line[96];
	int length;

	prctl(PR_GET_NAME, comm);
	length = snprintf(line, sizeof(line), "%s %ld %ld %s %u\n", event, syscall(SYS_getpid),
			  syscall(SYS_gettid), comm, n);
	EXPECT_EQUAL(write(STDOUT_FILENO, line, length), length);
}

static void mark(unsigned int n)
{
	declare("user.mark", n);
	ETAP_EVENT("mark", ETAP_U64("n", n));
}

static void reap(pid_t child)
{
	EXPECT_EQUAL(waitpid(child, NULL, __WALL), child);
}

static void deaths(void)
{
	for (unsigned int way = 0; way < 3; way++) {
		const pid_t child = fork();

		if (child) {
			reap(child);
			continue;
		}
		mark(way);
		mark(way + 10);
		if (way)
			raise(way == 1 ? SIGSEGV : SIGKILL);
		_exit(0);
	}
}

static int mark_and_exec(void *unused)
{
	(void)unused;
	mark(20);
	return execl(arguments[0], arguments[0], "once", NULL);
}

static int mark_many(void *unused)
{
	(void)unused;
	for (unsigned int n = 100; n < 400; n++)
		mark(n);
	return 0;
}

static void forks(void)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	int done[2];
	pid_t child;

	/* As vfork() does, first before this thread has a page, then after. */
	reap(clone(mark_and_exec, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL));
	mark(1);
	reap(clone(mark_and_exec, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL));
	mark(2);
	child = _Fork(); /* It runs no fork handlers. */
	if (!child) {
		mark(3);
		_exit(0);
	}
	mark(4);
	reap(child);
	EXPECT_EQUAL(pipe(done), 0);
	child = fork();
	if (!child) {
		mark(5);
		EXPECT_EQUAL(daemon(1, 1), 0);
		mark(6);
		if (!fork())
			mark(7);
		_exit(0);
	}
	close(done[1]);
	EXPECT_EQUAL(read(done[0], stack, 1), 0);
	reap(child);
	/* A child that shares the thread-local storage, and runs at the same time. */
	child = clone(mark_many, stack + sizeof(stack), CLONE_VM, NULL);
	mark_many(NULL);
	reap(child);
}

static void once(void)
{
	mark(0);
}

static void *exec_from_thread(void *unused)
{
	mark_and_exec(unused);
	return NULL;
}

static void renames(void)
{
	pthread_t thread;

	mark(1);
	prctl(PR_SET_NAME, "second");
	mark(2);
	prctl(PR_SET_NAME, "third");
	mark(3);
	pthread_create(&thread, NULL, exec_from_thread, NULL);
	pthread_join(thread, NULL);
}

static void descriptors(void)
{
	struct stat file;
	int fds[8];

	mark(0);
	EXPECT_EQUAL(close_range(3, ~0U, 0), 0);
	for (int i = 0; i < 8; i++)
		fds[i] = open("victim", O_RDWR | O_CREAT, 0600);
	mark_many(NULL);
	for (int i = 0; i < 8; i++) {
		EXPECT_EQUAL(fstat(fds[i], &file), 0);
		EXPECT(S_ISREG(file.st_mode) && !file.st_size && !lseek(fds[i], 0, SEEK_CUR));
	}
	/* Now the device cannot be opened again either. */
	EXPECT_EQUAL(close_range(3, ~0U, 0), 0);
	EXPECT_EQUAL(chroot("."), 0);
	for (unsigned int n = 1000; n < 1700; n++)
		mark(n);
}

static char *guarded;

static void on_fault(int number)
{
	(void)number;
	mark(2);
	mprotect(guarded, 4096, PROT_READ);
}

/* The probe's own data faults, so the handler is sure to run in the middle of it. */
static void nested(void)
{
	guarded = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(guarded, 0xab, 32);
	mprotect(guarded, 4096, PROT_NONE);
	signal(SIGSEGV, on_fault);
	mark(1);
	declare("user.probe", 77);
	EXPECT_EQUAL(etap_probe(77, 32, guarded), KERN_SUCCESS);
	mark(3);
}

static void plugins(void)
{
	void *first = NULL;

	for (int i = 0; i < 2; i++) {
		void *const plugin = dlopen(arguments[2 + i], RTLD_NOW);
		const char *(*probe)(void);

		EXPECT(plugin);
		probe = (const char *(*)(void))dlsym(plugin, "plugin_probe");
		declare(probe(), 1);
		/* Elsewhere the loader pads for larger pages, and need not reuse the place. */
#if defined(__x86_64__) || defined(__i386__)
		EXPECT(!first || first == (void *)probe);
#else
		(void)first;
#endif
		first = (void *)probe;
		dlclose(plugin);
	}
}

static void *mark_in_thread(void *n)
{
	mark((unsigned int)(uintptr_t)n);
	return NULL;
}

static void threads(void)
{
	const uintptr_t count = strtoul(arguments[2], NULL, 10);
	pthread_attr_t small;
	pthread_t batch[50];

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	for (uintptr_t n = 0; n < count; n += 50) {
		for (uintptr_t i = 0; i < 50; i++)
			EXPECT(!pthread_create(&batch[i], &small, mark_in_thread, (void *)(n + i)));
		for (int i = 0; i < 50; i++)
			pthread_join(batch[i], NULL);
	}
}

/* Defines that many events; those that the module refuses are left out of the truth. */
static void names(void)
{
	static const struct etap_site_field field = { "n", ETAP_ARG_U64 };
	const unsigned int count = (unsigned int)strtoul(arguments[2], NULL, 10);

	for (unsigned int n = 0; n < count; n++) {
		char name[32];
		struct etap_site site =
			ETAP_SITE_INIT(ETAP_SITE_EVENT, "user", name + 5, &field, 1);

		snprintf(name, sizeof(name), "user.%s%u", arguments[3], n);
		if (ETAP_SITE_ON(&site))
			etap_site_emit2(&site, n, 0);
		if (!etap_site_bind(&site))
			declare(name, n);
	}
}

static void *named_long_ago(void *unused)
{
	sigset_t go;
	int number;

	(void)unused;
	prctl(PR_SET_NAME, "old-timer");
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	close(creat("waiting", 0600));
	for (unsigned int n = 1; n <= 2; n++) {
		sigwait(&go, &number);
		mark(n);
		close(creat(n == 1 ? "marked1" : "marked2", 0600));
	}
	return NULL;
}

static void veteran(void)
{
	pthread_t thread;
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	ETAP_EVENT("unseen");
	pthread_create(&thread, NULL, named_long_ago, NULL);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "deaths", deaths },	{ "forks", forks },	{ "once", once },
		{ "renames", renames }, { "nested", nested },	{ "descriptors", descriptors },
		{ "plugins", plugins }, { "threads", threads }, { "names", names },
		{ "veteran", veteran },
	};

	arguments = argv;
	return RUN_SCENARIO(argc > 1 ? argv[1] : NULL, scenarios);
}
