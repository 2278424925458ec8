// SPDX-License-Identifier: MIT
/* Holds the module by a mapping alone, under an odd name, from a thread that outlives its leader. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <etap/ioctl.h>

static pthread_t leader;

static void *linger(void *ready)
{
	pthread_join(leader, NULL);
	creat(ready, 0644);
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	const int fd = open(ETAP_DEVICE, O_RDONLY);
	pthread_t thread;

	if (argc != 2 ||
	    mmap(NULL, ETAP_STATUS_MAP_SIZE, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED)
		return 1;
	close(fd);
	prctl(PR_SET_NAME, "odd\033[31m");
	leader = pthread_self();
	pthread_create(&thread, NULL, linger, argv[1]);
	pthread_exit(NULL);
}
