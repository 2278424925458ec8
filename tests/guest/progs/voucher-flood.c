// SPDX-License-Identifier: MIT
/*
 * Makes so many named vouchers.
 * Build: -letap
 */
#include <etap/voucher.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
		if (!etap_voucher_create("request"))
			return 1;
	return 0;
}
