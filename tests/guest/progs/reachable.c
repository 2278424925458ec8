// SPDX-License-Identifier: MIT
/*
 * Leaves blocks of each kind that valgrind tells apart, in each kind of place. With an argument,
 * it first hands a block to that plug-in, opened with RTLD_DEEPBIND.
 * Build: -O0 -fno-builtin
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
	struct node *next;
	char payload[16];
};

static void *volatile kept[4];
static __thread void *volatile own;

static struct node *make_list(int length)
{
	struct node *head = NULL;

	while (length--) {
		struct node *node = calloc(1, sizeof(*node));

		node->next = head;
		head = node;
	}
	return head;
}

static void keep_reachable(void)
{
	void **mapped =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t *counted = calloc(1, 8 + 5 * 12);

	kept[0] = make_list(3);
	own = calloc(1, 101);
	*mapped = calloc(1, 102);
	kept[1] = malloc(0);
	/* As new[] does. */
	*counted = 5;
	kept[2] = counted + 1;
}

static void keep_the_middle(void)
{
	void **block = calloc(1, 200);

	*block = calloc(1, 201);
	kept[3] = block + 5;
}

static void *lose_in_thread(void *unused)
{
	void **freed = malloc(64);

	/* The only pointer is in a block that is freed, in the thread's own arena. */
	freed[4] = calloc(1, 303);
	free(freed);
	return unused;
}

static void lose(void)
{
	struct node *circle = make_list(2);
	void **huge = calloc(1, 1 << 20);
	pthread_t thread;

	circle->next->next = circle;
	huge[1000] = calloc(1, 302);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): losing it is the point */
	pthread_create(&thread, NULL, lose_in_thread, NULL);
	pthread_join(thread, NULL);
	/* The last block of the heap, into whose end malloc() itself points. */
	make_list(4);
}

static void hand_over(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);

	((void (*)(void *))dlsym(plugin, "swap"))(malloc(1000));
	if (!fork()) {
		void *volatile on_stack = calloc(1, 55);

		_exit(!on_stack);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	void *volatile only_here = calloc(1, 301);

	if (argc > 1)
		hand_over(argv[1]);
	keep_reachable();
	keep_the_middle();
	lose();
	return !only_here; /* NOLINT(clang-analyzer-unix.Malloc): likewise */
}
