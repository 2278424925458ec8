// SPDX-License-Identifier: MIT
/* Plays scenes whose messages, boosts and spans are known, and prints "NAME VALUE" for each fact. */
#include <err.h>
#include <etap.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex;
static sem_t locked;
static atomic_bool wanted, finished;
static pid_t tids[3];

static void must(bool done, const char *what)
{
	if (!done)
		err(1, "%s", what);
}

/* Once middle spins, low runs again only on high's priority. */
static void *low(void *unused)
{
	tids[0] = gettid();
	pthread_mutex_lock(&mutex);
	sem_post(&locked);
	while (!wanted)
		continue;
	pthread_mutex_unlock(&mutex);
	return unused;
}

static void *middle(void *unused)
{
	tids[1] = gettid();
	sem_post(&locked);
	while (!finished)
		continue;
	return unused;
}

static void *high(void *unused)
{
	tids[2] = gettid();
	wanted = true;
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	finished = true;
	return unused;
}

static void inversion(void)
{
	void *(*const bodies[])(void *) = { low, middle, high };
	pthread_mutexattr_t kind;
	pthread_t threads[3];
	pthread_attr_t attr;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus), "affinity");
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 40 }), "priority");
	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&mutex, &kind);
	sem_init(&locked, 0, 0);
	pthread_attr_init(&attr);
	pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attr, SCHED_FIFO);
	for (int i = 0; i < 3; i++) {
		pthread_attr_setschedparam(&attr, &(struct sched_param){ 10 * (i + 1) });
		must(!pthread_create(&threads[i], &attr, bodies[i], NULL), "thread");
		if (i < 2)
			sem_wait(&locked);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	printf("inversion %d\nlow %d\nmiddle %d\nhigh %d\n", getpid(), tids[0], tids[1], tids[2]);
}

/* The first request is plain, the second has a voucher, the third's is refused. */
static void serve(int socket)
{
	char byte;

	prctl(PR_SET_NAME, "server");
	for (int request = 0; request < 4; request++) {
		etap_voucher_refuse(request == 2);
		if (request == 3)
			must(!setpriority(PRIO_PROCESS, 0, 12), "nice");
		must(read(socket, &byte, 1) == 1 && write(socket, &byte, 1) == 1, "serve");
	}
	_exit(3);
}

static void messages(void)
{
	etap_voucher_t voucher = etap_voucher_create("order \"42\"\x1b[31m");
	char byte = 'x';
	pid_t server;
	int ends[2];

	must(voucher && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "set-up");
	server = fork();
	if (!server)
		serve(ends[1]);
	prctl(PR_SET_NAME, "client");
	for (int request = 0; request < 4; request++) {
		etap_voucher_adopt(request == 1 || request == 2 ? voucher : 0);
		must(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1, "ask");
	}
	waitpid(server, NULL, 0);
	printf("client %d\nserver %d\nvoucher %016" PRIX64 "\n", getpid(), server, voucher);
}

static void spans(void)
{
	prctl(PR_SET_NAME, "<b>\"\x1b\xff\\");
	for (int i = 0; i < 10; i++) {
		ETAP_SCOPE("outer");
		ETAP_BEGIN("inner");
		ETAP_EVENT("item", ETAP_I64("n", -i), ETAP_F64("half", i / 2.0),
			   ETAP_STR("text", "</script>\n\xfe"));
		usleep(1000);
		ETAP_END("inner");
		ETAP_COUNTER("depth", i);
	}
	printf("spans %d\n", getpid());
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: spy-scene inversion|messages|spans");
	(!strcmp(argv[1], "inversion") ? inversion :
	 !strcmp(argv[1], "spans")     ? spans :
					 messages)();
	return 0;
}
