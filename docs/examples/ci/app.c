// SPDX-License-Identifier: MIT
/* Stands for your program: it serves requests, each of which is a span with two parts. */
#include <etap.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUESTS 200
#define PRICES 2000

static int by_price(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void search(int prices[PRICES], unsigned int seed)
{
	ETAP_SCOPE("search");

	for (int i = 0; i < PRICES; i++)
		prices[i] = rand_r(&seed) % 10000;
	qsort(prices, PRICES, sizeof(*prices), by_price);
}

static void render(const int prices[PRICES], FILE *page)
{
	ETAP_SCOPE("render");

	for (int i = 0; i < PRICES / 10; i++)
		fprintf(page, "<li>%d.%02d\n", prices[i] / 100, prices[i] % 100);
	fflush(page);
}

int main(void)
{
	FILE *page = fopen("/dev/null", "w");
	int prices[PRICES];

	for (unsigned int request = 0; page && request < REQUESTS; request++) {
		ETAP_SCOPE("request");

		search(prices, request);
		render(prices, page);
	}
	return !page || fclose(page);
}
