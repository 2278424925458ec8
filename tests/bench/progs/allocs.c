// SPDX-License-Identifier: MIT
/*
 * Builds and drops binary trees, which is nearly all malloc() and free(), from stacks of many depths.
 * Build: -fno-builtin -fno-optimize-sibling-calls
 */
#include <stdlib.h>

#define HEIGHT 9

struct node {
	struct node *children[2];
};

static struct node *build(int height)
{
	struct node *node = malloc(sizeof(*node));

	for (volatile int i = 0; node && i < 2; i++)
		node->children[i] = height ? build(height - 1) : NULL;
	return node;
}

static void drop(struct node *node)
{
	for (int i = 0; node && i < 2; i++)
		drop(node->children[i]);
	free(node);
}

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left -= (2 << HEIGHT) - 1)
		drop(build(HEIGHT));
	return 0;
}
